/* latest.h: what a metric reads now. */
#pragma once

#include "store/series/image.h"

/* Each source's latest value or rate; NaN once its heartbeat has passed. */
void latest_values(const struct image *image, usec now,
                   double values[MAX_SOURCES]);

/* Whether the source's heartbeat has passed since the last update. */
bool latest_is_stale(const struct image *image, uint32_t source, usec now);
