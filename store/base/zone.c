/* A zone's file lists the moments at which its clock changed, each with the
 * *type* of time that began then. It ends with a rule for all later years, in
 * the form of $TZ: "CET-1CEST,M3.5.0,M10.5.0/3". */
#include "store/base/zone.h"

#include <pthread.h>
#include <stdio.h>

#include "store/base/cleanup.h"
#include "store/base/span.h"
#include "store/base/usec.h"

enum {
    HOUR = 60 * 60,
    DAY = 24 * HOUR,
    MAX_FILE_BYTES = 16384,
    MAX_ZONE_NAME = 64,
    MAX_TYPES = 64,
};

struct time_type {
    int32_t offset;
    char abbreviation[8];
};

/* On the `week`th such weekday of the month, where 5 is the last. */
struct yearly_change {
    int month, week, weekday;
    int32_t seconds; /* after midnight, by the clock before the change */
};

struct zone {
    struct zone *next;
    char name[MAX_ZONE_NAME + 1];

    enum {
        NO_RULE,
        ONE_TYPE,
        TWO_TYPES,
    } rule;
    struct time_type standard, summer;
    struct yearly_change to_summer, to_standard;

    struct time_type types[MAX_TYPES];
    uint32_t count;
    struct change {
        int64_t time;
        uint8_t type;
    } changes[];
};

static bool take_number(struct span *in, int least, int most, int *out)
{
    size_t digits = 0;

    for (*out = 0; digits < 3 && digits < in->length; digits++) {
        if (!is_digit(in->text[digits]))
            break;
        *out = *out * 10 + (in->text[digits] - '0');
    }
    *in = span_from(*in, digits);
    return digits > 0 && *out >= least && *out <= most;
}

/* "2", "-1", "5:30" or "1:02:03". */
static bool take_clock(struct span *in, int most_hours, int32_t *out)
{
    const int sign = !span_skip(in, "+") && span_skip(in, "-") ? -1 : 1;
    int hours, minutes = 0, seconds = 0;

    if (!take_number(in, 0, most_hours, &hours) ||
        (span_skip(in, ":") && !take_number(in, 0, 59, &minutes)) ||
        (span_skip(in, ":") && !take_number(in, 0, 59, &seconds)))
        return false;
    *out = sign * (hours * HOUR + minutes * 60 + seconds);
    return true;
}

/* "CET-1" or "<+0530>-5:30". Without an offset, the type's stays. */
static bool take_type(struct span *in, struct time_type *type)
{
    struct span name = { in->text, 0 };
    int32_t behind;

    if (span_skip(in, "<")) {
        name = span_cut(in, '>');
    } else {
        while (name.length < in->length && is_letter(name.text[name.length]))
            name.length++;
        *in = span_from(*in, name.length);
    }
    if (name.length == 0 || name.length >= sizeof type->abbreviation)
        return false;
    memcpy(type->abbreviation, name.text, name.length);
    if (take_clock(in, 23, &behind))
        type->offset = -behind;
    return true;
}

static bool take_change(struct span *in, struct yearly_change *change)
{
    change->seconds = 2 * HOUR;
    return span_skip(in, ",M") && take_number(in, 1, 12, &change->month) &&
           span_skip(in, ".") && take_number(in, 1, 5, &change->week) &&
           span_skip(in, ".") && take_number(in, 0, 6, &change->weekday) &&
           (!span_skip(in, "/") || take_clock(in, 167, &change->seconds));
}

static bool take_rule(struct span in, struct zone *zone)
{
    if (in.length == 0)
        return true;
    if (!take_type(&in, &zone->standard))
        return false;
    zone->rule = in.length ? TWO_TYPES : ONE_TYPE;
    zone->summer.offset = zone->standard.offset + HOUR;
    return in.length == 0 ||
           (take_type(&in, &zone->summer) &&
            take_change(&in, &zone->to_summer) &&
            take_change(&in, &zone->to_standard) && in.length == 0);
}

static uint64_t get_big_endian(struct cursor *in, unsigned size)
{
    uint64_t n = 0;

    while (size-- > 0)
        n = n << 8 | get_u8(in);
    return n;
}

struct counts {
    uint32_t flags, leaps, changes, types, letters;
};

static bool get_counts(struct cursor *in, struct counts *out)
{
    const uint8_t *magic = get_bytes(in, 20);
    uint32_t n[6];

    for (size_t i = 0; i < COUNT_OF(n); i++) {
        n[i] = (uint32_t)get_big_endian(in, 4);
        in->overrun |= n[i] > MAX_FILE_BYTES;
    }
    *out = (struct counts){ n[0] + n[1], n[2], n[3], n[4], n[5] };
    return !in->overrun && memcmp(magic, "TZif", 4) == 0 && magic[4] >= '2' &&
           out->leaps == 0 && out->types > 0 && out->types <= MAX_TYPES;
}

static bool get_types(struct cursor *in, const struct counts *counts,
                      struct zone *zone)
{
    struct cursor types = *in;

    get_bytes(in, 6 * (size_t)counts->types);
    const char *letters = (const char *)get_bytes(in, counts->letters);

    for (uint32_t i = 0; i < counts->types; i++) {
        struct time_type *type = &zone->types[i];

        type->offset = (int32_t)get_big_endian(&types, 4);
        const uint8_t at = (uint8_t)get_big_endian(&types, 2);

        if (in->overrun || at >= counts->letters || type->offset <= -DAY ||
            type->offset >= DAY)
            return false;
        snprintf(type->abbreviation, sizeof type->abbreviation, "%.*s",
                 (int)(counts->letters - at), letters + at);
    }
    return true;
}

/* All is there twice: with times of 32 bits, and then of 64. */
struct zone *zone_decode(struct cursor in)
{
    struct counts counts;

    if (!get_counts(&in, &counts))
        return NULL;
    get_bytes(&in, (size_t)counts.changes * 5 + (size_t)counts.types * 6 +
                       counts.letters + counts.flags);
    if (!get_counts(&in, &counts))
        return NULL;

    AUTO_FREE struct zone *zone =
        calloc(1, sizeof *zone + counts.changes * sizeof *zone->changes);
    if (!zone)
        return NULL;
    zone->count = counts.changes;
    for (uint32_t i = 0; i < zone->count; i++)
        zone->changes[i].time = (int64_t)get_big_endian(&in, 8);
    for (uint32_t i = 0; i < zone->count; i++) {
        zone->changes[i].type = get_u8(&in);
        in.overrun |= zone->changes[i].type >= counts.types;
    }
    if (!get_types(&in, &counts, zone))
        return NULL;
    get_bytes(&in, counts.flags);
    if (get_u8(&in) != '\n' || in.overrun)
        return NULL;

    struct span rest = { (const char *)in.at, in.left };
    return take_rule(span_cut(&rest, '\n'), zone) ? TAKE(zone) : NULL;
}

/* No dots, so that a name stays in the directory; and one spelling for each
 * file, so that there is an end to the zones that are kept. */
static bool is_zone_name(const char *name)
{
    size_t i = 0;

    for (; name[i]; i++)
        if (!is_letter(name[i]) &&
            (i == 0 || name[i - 1] == '/' ||
             !(is_digit(name[i]) || strchr("/_+-", name[i]))))
            return false;
    return i <= MAX_ZONE_NAME;
}

static struct zone *read_zone(const char *name)
{
    const char *directory = secure_getenv("TZDIR");
    AUTO(buf_free) struct buf path = { 0 };
    uint8_t bytes[MAX_FILE_BYTES];

    buf_printf(&path, "%s/%s", directory ? directory : "/usr/share/zoneinfo",
               name);
    FILE *file = is_zone_name(name) ? fopen(buf_string(&path), "re") : NULL;
    if (!file)
        return NULL;
    const size_t size = fread(bytes, 1, sizeof bytes, file);
    fclose(file);
    return zone_decode(cursor_over(bytes, size));
}

int zone_find(const char *name, const struct zone **out, struct error *err)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static struct zone *known;
    struct zone *zone;

    pthread_mutex_lock(&lock);
    for (zone = known; zone && strcmp(zone->name, name) != 0;)
        zone = zone->next;
    if (!zone && (zone = read_zone(name))) {
        snprintf(zone->name, sizeof zone->name, "%s", name);
        zone->next = known;
        known = zone;
    }
    pthread_mutex_unlock(&lock);
    if (!zone)
        return error_set(err, EINVAL,
                         "'%.80s' is no time zone that this host has; write a "
                         "name such as UTC or Europe%%2FBerlin",
                         name);
    *out = zone;
    return 0;
}

static int64_t reading_of_day(int year, int month, int day)
{
    struct tm fields = { .tm_year = year, .tm_mon = month, .tm_mday = day };

    return timegm(&fields);
}

static struct tm fields_of_reading(int64_t reading)
{
    const time_t seconds = (time_t)reading;
    struct tm fields = { 0 };

    gmtime_r(&seconds, &fields);
    return fields;
}

static int64_t reading_of_change(const struct yearly_change *change, int year)
{
    const int64_t week =
        change->week < 5
            ? reading_of_day(year, change->month - 1, change->week * 7 - 6)
            : reading_of_day(year, change->month, 1 - 7);
    const int64_t weekday = floor_div(week, DAY) + 4; /* 1970 began on Thu */

    return week + floor_mod(change->weekday - weekday, 7) * DAY +
           change->seconds;
}

static const struct time_type *type_by_rule(const struct zone *zone,
                                            int64_t time)
{
    if (zone->rule == ONE_TYPE)
        return &zone->standard;
    const int year = fields_of_reading(time + zone->standard.offset).tm_year;
    const int64_t begins =
        reading_of_change(&zone->to_summer, year) - zone->standard.offset;
    const int64_t ends =
        reading_of_change(&zone->to_standard, year) - zone->summer.offset;
    const bool summer = begins < ends ? time >= begins && time < ends
                                      : time >= begins || time < ends;

    return summer ? &zone->summer : &zone->standard;
}

static const struct time_type *type_at(const struct zone *zone, int64_t time)
{
    uint32_t past = 0; /* of the changes */

    for (uint32_t high = zone->count; past < high;) {
        const uint32_t middle = (past + high) / 2;

        if (zone->changes[middle].time <= time)
            past = middle + 1;
        else
            high = middle;
    }
    if (past == zone->count && zone->rule != NO_RULE)
        return type_by_rule(zone, time);
    return &zone->types[past ? zone->changes[past - 1].type : 0];
}

struct tm zone_fields(const struct zone *zone, int64_t time)
{
    static const struct time_type utc = { 0, "UTC" };
    const time_t moment = (time_t)time;
    struct tm fields;

    if (!zone && localtime_r(&moment, &fields) && fields.tm_zone)
        return fields;
    const struct time_type *type = zone ? type_at(zone, time) : &utc;

    fields = fields_of_reading(time + type->offset);
    fields.tm_gmtoff = type->offset;
    fields.tm_zone = type->abbreviation;
    return fields;
}

int64_t zone_offset(const struct zone *zone, int64_t time)
{
    return zone ? type_at(zone, time)->offset
                : zone_fields(NULL, time).tm_gmtoff;
}

int64_t zone_reach(const struct zone *zone, int64_t reading)
{
    const int64_t one = reading - zone_offset(zone, reading - DAY);
    const int64_t other = reading - zone_offset(zone, reading + DAY);
    int64_t early = one < other ? one : other;
    int64_t late = one < other ? other : one;

    if (early + zone_offset(zone, early) >= reading)
        return early;
    while (late - early > 1) {
        const int64_t middle = early + (late - early) / 2;

        if (middle + zone_offset(zone, middle) >= reading)
            late = middle;
        else
            early = middle;
    }
    return late;
}

int64_t zone_midnight(const struct zone *zone, int year, int month, int day)
{
    return zone_reach(zone, reading_of_day(year, month, day));
}
