/* scalar_time.c: moments: epoch numbers, offsets from now, and ISO 8601. */
#include <stdlib.h>

#include "store/base/scalar.h"

struct scanner {
    const char *at, *end;
};

/* A date and time as written, not yet known to exist. */
struct calendar {
    struct tm fields;
    usec fraction;
    int zone_hours, zone_minutes, zone_sign; /* the sign is 0 without a zone */
    bool has_time, has_seconds;
};

static bool take(struct scanner *in, char c)
{
    if (in->at == in->end || *in->at != c)
        return false;
    in->at++;
    return true;
}

static bool take_word(struct scanner *in, const char *word)
{
    const size_t length = strlen(word);

    if ((size_t)(in->end - in->at) < length || !scalar_is(in->at, length, word))
        return false;
    in->at += length;
    return true;
}

static size_t digits_ahead(const struct scanner *in)
{
    const char *at = in->at;

    while (at < in->end && is_digit(*at))
        at++;
    return (size_t)(at - in->at);
}

static bool take_digits(struct scanner *in, size_t count, int *out)
{
    if (digits_ahead(in) < count)
        return false;
    for (*out = 0; count > 0; count--)
        *out = *out * 10 + (*in->at++ - '0');
    return true;
}

/* The fraction of `whole`, rounded down. The comma is ISO 8601's, and that of
 * bash's $EPOCHREALTIME in many locales. */
static usec take_fraction(struct scanner *in, usec whole)
{
    usec fraction = 0;

    if (in->end - in->at < 2 || !is_digit(in->at[1]) ||
        !(take(in, '.') || take(in, ',')))
        return 0;
    for (; in->at < in->end && is_digit(*in->at); in->at++) {
        whole /= 10;
        fraction += whole * (*in->at - '0');
    }
    return fraction;
}

static bool at_field_end(const struct scanner *in)
{
    return in->at == in->end || *in->at == ':' || *in->at == ' ' ||
           *in->at == '\t';
}

/* Takes nothing unless a zone stands here. In a sample, values follow the
 * zone: so "+01:5" is an hour and a value, and " -1000" is a value. */
static void take_zone(struct scanner *in, struct calendar *calendar)
{
    struct scanner ahead = *in;
    const bool spaced = take(&ahead, ' ');
    int hours = 0;
    int minutes = 0;

    if (take_word(&ahead, "Z") || take_word(&ahead, "UTC")) {
        if (at_field_end(&ahead)) {
            calendar->zone_sign = 1;
            *in = ahead;
        }
        return;
    }
    const int sign = take(&ahead, '+') ? 1 : -take(&ahead, '-');
    if (!sign || !take_digits(&ahead, 2, &hours))
        return;

    struct scanner longer = ahead;
    take(&longer, ':');
    if (take_digits(&longer, 2, &minutes) && at_field_end(&longer))
        ahead = longer;
    else if (spaced)
        return;
    else
        minutes = 0;
    if (spaced && hours > (sign < 0 ? 9 : 14))
        return;
    calendar->zone_sign = sign;
    calendar->zone_hours = hours;
    calendar->zone_minutes = minutes;
    *in = ahead;
}

/* "2026-12", "2026-12-25", "2026-12-25T10:00", "2026-12-25 10:00:00.5+01:00" or
 * "20261225T100000Z". */
static bool take_calendar(struct scanner *in, struct calendar *calendar)
{
    struct tm *fields = &calendar->fields;

    if (!take_digits(in, 4, &fields->tm_year))
        return false;
    const bool marked = take(in, '-');
    if (!take_digits(in, 2, &fields->tm_mon))
        return false;
    fields->tm_year -= 1900;
    fields->tm_mon -= 1;
    fields->tm_mday = 1;
    if (marked && !take(in, '-'))
        return true;
    if (!take_digits(in, 2, &fields->tm_mday))
        return false;
    if (!take_word(in, "T") && !(marked && take(in, ' ')))
        return marked;

    calendar->has_time = true;
    if (!take_digits(in, 2, &fields->tm_hour) || (marked && !take(in, ':')) ||
        !take_digits(in, 2, &fields->tm_min))
        return false;
    if (marked ? take(in, ':') : digits_ahead(in) > 0) {
        if (!take_digits(in, 2, &fields->tm_sec))
            return false;
        calendar->has_seconds = true;
        calendar->fraction = take_fraction(in, USEC_PER_SECOND);
    }
    take_zone(in, calendar);
    return true;
}

size_t scalar_iso_length(const char *text, size_t length)
{
    struct scanner in = { text, text + length };
    struct calendar calendar = { 0 };

    if (!take_calendar(&in, &calendar) || !calendar.has_seconds ||
        !at_field_end(&in))
        return 0;
    return (size_t)(in.at - text);
}

/* When the local clock reads `*seconds`. Where clocks go back it does so twice,
 * and the one nearer to now is meant; where they go forward, never. */
static bool from_local(const struct zone *zone, int64_t *seconds, int64_t now)
{
    const int64_t reading = *seconds;
    bool found = false;

    for (int64_t day = -1; day <= 1; day += 2) {
        const int64_t offset = zone_offset(zone, reading + day * 86400);
        const int64_t moment = reading - offset;

        if (zone_offset(zone, moment) != offset ||
            (found && llabs(*seconds - now) <= llabs(moment - now)))
            continue;
        *seconds = moment;
        found = true;
    }
    return found;
}

/* Returns what is wrong with it, or NULL. */
static const char *calendar_time(const struct calendar *calendar, usec now,
                                 const struct zone *zone, usec *out)
{
    const struct tm *written = &calendar->fields;
    struct tm normal = *written;

    normal.tm_sec = 0; /* a leap second must not carry into the date */
    int64_t seconds = (int64_t)timegm(&normal) + written->tm_sec;
    if (normal.tm_mon != written->tm_mon ||
        normal.tm_mday != written->tm_mday || written->tm_min > 59 ||
        written->tm_sec > 60 || calendar->zone_hours > 23 ||
        calendar->zone_minutes > 59)
        return "is no date and time of the calendar";
    if (calendar->zone_sign)
        seconds -= (int64_t)calendar->zone_sign * 60 *
                   (calendar->zone_hours * 60 + calendar->zone_minutes);
    else if (!calendar->has_time)
        seconds = zone_reach(zone, seconds);
    else if (!from_local(zone, &seconds, usec_seconds(now)))
        return "is skipped by the local clock; add its zone, as in +01:00";
    *out = SECONDS(seconds) + calendar->fraction;
    return NULL;
}

/* The number of digits tells the unit. */
static bool epoch_time(struct scanner in, usec *out)
{
    const size_t count = digits_ahead(&in);
    const usec unit = count <= 12 ? USEC_PER_SECOND : count == 13 ? 1000 : 1;
    usec whole = 0;

    if (count == 0 || (count > 13 && count != 16 && count != 19))
        return false;
    for (size_t i = 0; i < count && i < 16; i++)
        whole = whole * 10 + (in.at[i] - '0');
    in.at += count;
    *out = whole * unit + take_fraction(&in, unit);
    return in.at == in.end;
}

/* Moves *time back to where "today" or "yesterday" begins. */
static bool take_day(struct scanner *in, const struct zone *zone, usec *time)
{
    const bool yesterday = take_word(in, "yesterday");

    if (!yesterday && !take_word(in, "today"))
        return false;
    const struct tm day = zone_fields(zone, usec_seconds(*time));

    *time = SECONDS(
        zone_midnight(zone, day.tm_year, day.tm_mon, day.tm_mday - yesterday));
    return true;
}

/* "N", "now", "-90m", "now-90m", "today" or "yesterday+22h". */
static bool relative_time(struct scanner in, usec now, const struct zone *zone,
                          usec *out)
{
    const bool named = take_word(&in, "now") || take_word(&in, "N") ||
                       take_day(&in, zone, &now);
    struct error ignored;
    usec offset = 0;

    if (named && in.at == in.end) {
        *out = now;
        return true;
    }
    const int sign = take(&in, '+') ? 1 : -take(&in, '-');
    if (!sign ||
        scalar_duration(in.at, (size_t)(in.end - in.at), &offset, &ignored) < 0)
        return false;
    *out = now + sign * (offset < USEC_LATEST ? offset : USEC_LATEST);
    return true;
}

int scalar_time_in(const char *text, size_t length, usec now,
                   const struct zone *zone, usec *out, struct error *err)
{
    struct scanner in = { text, text + length };
    struct calendar calendar = { 0 };
    usec time = 0;

    if (!epoch_time(in, &time) && !relative_time(in, now, zone, &time)) {
        const char *fault =
            take_calendar(&in, &calendar) && in.at == in.end
                ? calendar_time(&calendar, now, zone, &time)
                : "is not a time; write epoch seconds as `date +%s` does, "
                  "ISO 8601 like 2026-12-25T10:00:00Z, or N for now";
        if (fault)
            return error_set(err, EINVAL, "\"%.*s\" %s", QUOTED(text, length),
                             fault);
    }
    if (time < USEC_EARLIEST)
        return error_set(err, EINVAL,
                         "the time \"%.*s\" is before 1980; write epoch "
                         "seconds as `date +%%s` does, or N for now",
                         QUOTED(text, length));
    if (time > USEC_LATEST)
        return error_set(err, ERANGE,
                         "the time \"%.*s\" is after the year 9999",
                         QUOTED(text, length));
    *out = time;
    return 0;
}
