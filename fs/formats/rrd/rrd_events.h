/* rrd_events.h: a metric of events as RRDtool can read it. Each source becomes
 * gauges: NAME for the average, NAME_count, NAME_sum, NAME_min and NAME_max,
 * and if it has them NAME_p50, NAME_p95 and NAME_p99. */
#pragma once

#include "store/series/image.h"

/* How many sources RRDtool sees, in any metric. */
uint32_t rrd_events_source_count(const struct definition *definition);

/* If *image has events, puts the image of gauges in its place. That is last
 * updated at the end of the open step, so that the latest events are in it. */
int rrd_events_convert(struct image **image, struct error *err);
