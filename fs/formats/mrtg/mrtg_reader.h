/* mrtg_reader.h: the log in which MRTG keeps a target's history. */
#pragma once

#include "store/series/image.h"

/* Whether its first two lines are those of such a log. */
bool mrtg_recognise(const char *data, size_t size);

/* Whether it is too short to tell, and could yet become one. */
bool mrtg_may_start(const char *data, size_t size);

/* A metric like the RRD file that MRTG would make for the target. */
int mrtg_read(const void *data, size_t size, struct image **out,
              struct error *err);
