/* Ticks follow the wall clock, so around a change of daylight saving time they
 * are not evenly spaced: an hour may have two ticks of one name, or none. */
#include "fs/graph/time_axis.h"

#include "store/base/cleanup.h"

#define MINUTE INT64_C(60)
#define HOUR (60 * MINUTE)
#define DAY (24 * HOUR)
#define WEEK (7 * DAY)
#define MONTH INT64_C(2629746) /* on average */
#define YEAR (12 * MONTH)

/* In percent: the shorter their labels, the closer ticks may stand. */
static int density(int64_t spacing)
{
    if (spacing >= MONTH)
        return 170;
    return spacing >= MINUTE ? 115 : 100;
}

static int64_t choose_spacing(int64_t span, int most)
{
    static const int64_t spacings[] = {
        1,           2,           5,          10,         15,
        30,          MINUTE,      2 * MINUTE, 5 * MINUTE, 10 * MINUTE,
        15 * MINUTE, 30 * MINUTE, HOUR,       2 * HOUR,   3 * HOUR,
        4 * HOUR,    6 * HOUR,    12 * HOUR,  DAY,        2 * DAY,
        4 * DAY,     WEEK,        2 * WEEK,   MONTH,      2 * MONTH,
        3 * MONTH,   6 * MONTH,   YEAR,       2 * YEAR,   5 * YEAR,
        10 * YEAR,   20 * YEAR,   50 * YEAR,  100 * YEAR, 500 * YEAR,
        1000 * YEAR, 5000 * YEAR,
    };
    size_t i = 0;

    while (i + 1 < COUNT_OF(spacings) &&
           spacings[i] * most * density(spacings[i]) / 100 < span)
        i++;
    return spacings[i];
}

static bool is_round(const struct zone *zone, int64_t time, int64_t spacing)
{
    return floor_mod(time + zone_offset(zone, time), spacing) == 0;
}

/* The first time after `time` at which the clock shows a multiple. */
static int64_t next_on_clock(const struct zone *zone, int64_t time,
                             int64_t spacing)
{
    for (;;) {
        const int64_t offset = zone_offset(zone, time);
        const int64_t shown = (floor_div(time + offset, spacing) + 1) * spacing;
        const int64_t next = shown - offset;
        const int64_t shifted = shown - zone_offset(zone, next);

        if (is_round(zone, next, spacing))
            return next;
        if (shifted > time && is_round(zone, shifted, spacing))
            return shifted;
        time = next; /* the clock jumped over it */
    }
}

/* Days are counted from a Monday, so that weeks begin on one. */
static int64_t next_day(const struct zone *zone, int64_t time, int64_t days)
{
    const struct tm now = zone_fields(zone, time);
    const int64_t since_monday = floor_div(time + now.tm_gmtoff, DAY) + 3;
    const int ahead = (int)(days - floor_mod(since_monday, days));

    return zone_midnight(zone, now.tm_year, now.tm_mon, now.tm_mday + ahead);
}

static int64_t next_month(const struct zone *zone, int64_t time, int64_t months)
{
    const struct tm now = zone_fields(zone, time);
    const int64_t month = (now.tm_year + INT64_C(1900)) * 12 + now.tm_mon;
    const int ahead = (int)(months - floor_mod(month, months));

    return zone_midnight(zone, now.tm_year, now.tm_mon + ahead, 1);
}

static int64_t next_tick(const struct zone *zone, int64_t time, int64_t spacing)
{
    if (spacing < DAY)
        return next_on_clock(zone, time, spacing);
    const int64_t next = spacing < MONTH
                             ? next_day(zone, time, spacing / DAY)
                             : next_month(zone, time, spacing / MONTH);

    /* Samoa once left out a whole day. */
    return next > time ? next : time + spacing;
}

static struct time_tick tick_at(const struct zone *zone, int64_t time,
                                int64_t spacing)
{
    const struct tm at = zone_fields(zone, time);
    struct time_tick tick = { .time = time };
    const size_t room = sizeof tick.label;

    if (spacing >= MONTH && at.tm_mon == 0) {
        tick.major = spacing < YEAR;
        strftime(tick.label, room, "%Y", &at);
    } else if (spacing >= MONTH) {
        strftime(tick.label, room, "%b", &at);
    } else if (spacing >= DAY || at.tm_hour + at.tm_min + at.tm_sec == 0) {
        tick.major = spacing < DAY;
        strftime(tick.label, room, "%b %-d", &at);
    } else {
        strftime(tick.label, room, spacing < MINUTE ? "%T" : "%R", &at);
    }
    return tick;
}

size_t time_axis_ticks(const struct zone *zone, int64_t start, int64_t end,
                       int most, struct time_tick ticks[TIME_AXIS_MAX_TICKS])
{
    const int limit = TIME_AXIS_MAX_TICKS / 2;
    const int64_t spacing =
        choose_spacing(end - start, most < limit ? most : limit);
    size_t count = 0;

    for (int64_t time = next_tick(zone, start - 1, spacing);
         time <= end && count < TIME_AXIS_MAX_TICKS;
         time = next_tick(zone, time, spacing))
        ticks[count++] = tick_at(zone, time, spacing);
    return count;
}

static void add_day(struct buf *out, const struct tm *at, bool with_year)
{
    char text[64];

    buf_add(
        out, text,
        strftime(text, sizeof text, with_year ? "%b %-d, %Y" : "%b %-d", at));
}

static void add_clock(struct buf *out, const struct tm *at, bool with_seconds,
                      bool with_zone)
{
    buf_printf(out, "%02d:%02d", at->tm_hour, at->tm_min);
    if (with_seconds)
        buf_printf(out, ":%02d", at->tm_sec);
    if (with_zone && at->tm_zone)
        buf_printf(out, " %s", at->tm_zone);
}

void time_axis_format_range(struct buf *out, const struct zone *zone,
                            int64_t start, int64_t end)
{
    const struct tm from = zone_fields(zone, start),
                    to = zone_fields(zone, end);
    const bool one_year = from.tm_year == to.tm_year;
    const bool with_seconds = end - start < 10 * MINUTE;

    if (end - start > 2 * WEEK) {
        add_day(out, &from, !one_year);
        buf_add_text(out, " – ");
        add_day(out, &to, true);
        return;
    }
    add_day(out, &from, true);
    buf_add_char(out, ' ');
    add_clock(out, &from, with_seconds, from.tm_gmtoff != to.tm_gmtoff);
    buf_add_text(out, " – ");
    if (!one_year || from.tm_yday != to.tm_yday) {
        add_day(out, &to, false);
        buf_add_char(out, ' ');
    }
    add_clock(out, &to, with_seconds, true);
}
