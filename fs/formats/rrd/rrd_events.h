/* rrd_events.h: a metric of events as RRDtool can read it. Each source becomes
 * gauges: NAME for the average, NAME_count, NAME_sum, NAME_min and NAME_max,
 * and if it has them NAME_p50, NAME_p95 and NAME_p99. */
#pragma once

#include "store/series/image.h"

/* The image of gauges. It is last updated at the end of the open step, so that
 * the latest events are in it. */
int rrd_events_gauges(const struct image *events, struct image **out,
                      struct error *err);

/* If *image has events, puts the image of gauges in its place. */
int rrd_events_convert(struct image **image, struct error *err);

/* 1 if `events` defines events, and a file of their gauges would be read as
 * `file`; else 0. */
int rrd_events_are_shown_as(const struct definition *events,
                            const struct definition *file, struct error *err);

/* Whether the first sources are named as the gauges of events are. */
bool rrd_events_seem_shown(const struct definition *file);
