/* zone.h: time zones by name. The C library has one zone for the whole process,
 * so others are read here, from the same files (RFC 9636).
 *
 * A NULL zone is that of the process. Times are in seconds. A *reading* is what
 * a zone's clock shows, counted as if it were UTC. Any thread may call these.
 */
#pragma once

#include <time.h>

#include "store/base/bytes.h"
#include "store/base/error.h"

struct zone;

/* "Europe/Berlin", from $TZDIR or /usr/share/zoneinfo; EINVAL if it is not
 * there. Each zone is read once, and lasts as long as the process. */
int zone_find(const char *name, const struct zone **out, struct error *err);

/* The zone in a file's bytes, to free(); NULL if they hold none. */
struct zone *zone_decode(struct cursor in);

/* As localtime_r(), with tm_gmtoff and tm_zone always set. */
struct tm zone_fields(const struct zone *zone, int64_t time);

/* How far the clock is ahead of UTC. */
int64_t zone_offset(const struct zone *zone, int64_t time);

/* The first moment at which the clock shows `reading`, or has jumped over it.
 */
int64_t zone_reach(const struct zone *zone, int64_t reading);

/* When a day begins. The fields count as in struct tm, and may overflow. */
int64_t zone_midnight(const struct zone *zone, int year, int month, int day);
