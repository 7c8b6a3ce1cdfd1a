/* whisper_reader.h: from a whisper file of Graphite to an image with one
 * gauge, `value`. */
#pragma once

#include "store/series/image.h"

/* Whether a whisper file could begin with these bytes, however few. */
bool whisper_may_start(const void *data, size_t size);

/* Whisper has no magic: this says whether the first 28 bytes agree. */
bool whisper_recognise(const void *data, size_t size);

/* The whole file. If `last_written` is not NULL, it gets the end of the newest
 * fine slot, or while that lasts its first second. The image's last update
 * moves on with `now`. */
int whisper_read(const void *data, size_t size, usec now, struct image **out,
                 usec *last_written, struct error *err);
