/* archive_reader.h: what archive.rrd takes, an RRD or a whisper file, or
 * MRTG's log. */
#pragma once

#include "store/series/image.h"

/* Whisper takes 12 bytes for a cell of 8. */
#define MAX_ARCHIVE_FILE_BYTES (MAX_METRIC_BYTES * 3 / 2 + MAX_STATE_BYTES)

/* Whether the start of a file shows it to be one. */
bool archive_recognise(const char *data, size_t size);

/* Refuses the start of a file if no continuation could make it one. */
int archive_check_start(const char *data, size_t size, struct error *err);

/* The whole file. `last_written`, unless NULL, gets the time of its last
 * sample. */
int archive_read(const char *data, size_t size, usec now, struct image **out,
                 usec *last_written, struct error *err);
