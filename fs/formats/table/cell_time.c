/* Each spelling is taken apart into numbers and words, and put together again
 * as ISO 8601 for scalar_time(), which knows the calendar. */
#include "fs/formats/table/cell_time.h"

#include <stdio.h>
#include <stdlib.h>

#include "store/base/cleanup.h"
#include "store/base/scalar.h"

struct number {
    int value;
    size_t digits;
};

struct spelling {
    struct number date[3];
    size_t date_count;
    int named_month; /* 1 to 12, or 0 */
    bool dashed;

    bool has_clock, has_seconds, has_zone;
    int hour, minute, second, microsecond;
    int zone_minutes; /* east of UTC */
};

static struct span take_while(struct span *text, bool (*belongs)(char))
{
    struct span run = { text->text, 0 };

    while (run.length < text->length && belongs(text->text[run.length]))
        run.length++;
    *text = span_from(*text, run.length);
    return run;
}

static int value_of(const char *digits, size_t count)
{
    int value = 0;

    for (size_t i = 0; i < count && i < 8; i++)
        value = value * 10 + (digits[i] - '0');
    return value;
}

static struct number take_number(struct span *text)
{
    const struct span run = take_while(text, is_digit);

    return (struct number){ value_of(run.text, run.length), run.length };
}

static bool take_two_digits(struct span *text, int *out)
{
    const struct number number = take_number(text);

    *out = number.value;
    return number.digits == 2;
}

/* What follows the hour and its colon. */
static bool take_clock(struct span *text, struct number hour,
                       struct spelling *out)
{
    if (out->has_clock || hour.digits > 2 ||
        !take_two_digits(text, &out->minute))
        return false;
    out->has_clock = true;
    out->hour = hour.value;
    if (!span_skip(text, ":"))
        return true;
    out->has_seconds = true;
    if (!take_two_digits(text, &out->second))
        return false;
    if (text->length > 1 && is_digit(text->text[1]) &&
        (span_skip(text, ".") || span_skip(text, ","))) {
        const struct span fraction = take_while(text, is_digit);

        for (size_t i = 0; i < 6; i++)
            out->microsecond =
                out->microsecond * 10 +
                (i < fraction.length ? fraction.text[i] - '0' : 0);
    }
    return true;
}

/* What follows the sign: 1, 01, 0100 or 01:00. It may follow "GMT". */
static bool take_offset(struct span *text, int sign, struct spelling *out)
{
    const struct number number = take_number(text);
    const int hours = number.digits == 4 ? number.value / 100 : number.value;
    int minutes = number.digits == 4 ? number.value % 100 : 0;

    if (span_skip(text, ":") && !take_two_digits(text, &minutes))
        return false;
    if (!number.digits || number.digits > 4 || hours > 14 || minutes >= 60)
        return false;
    out->has_zone = true;
    out->zone_minutes = sign * (hours * 60 + minutes);
    return true;
}

/* The index of the name that the word is, or is short for; or -1. */
static int find_name(struct span word, const char *const *names, int count)
{
    for (int i = 0; i < count && word.length >= 3; i++)
        if (word.length <= strlen(names[i]) &&
            strncasecmp(word.text, names[i], word.length) == 0)
            return i;
    return -1;
}

/* Only names that mean one thing: CST, IST and BST each mean several. */
static bool read_zone(struct span word, struct spelling *out)
{
    static const struct {
        const char *name;
        int hours;
    } zones[] = {
        { "Z", 0 },    { "UTC", 0 },  { "GMT", 0 },   { "WET", 0 },
        { "WEST", 1 }, { "CET", 1 },  { "CEST", 2 },  { "EET", 2 },
        { "EEST", 3 }, { "JST", 9 },  { "AEST", 10 }, { "AEDT", 11 },
        { "EDT", -4 }, { "EST", -5 }, { "MDT", -6 },  { "MST", -7 },
        { "PDT", -7 }, { "PST", -8 },
    };

    for (size_t i = 0; i < COUNT_OF(zones); i++) {
        if (span_is(word, zones[i].name)) {
            if (!out->has_zone) /* else it only repeats an offset */
                out->zone_minutes = zones[i].hours * 60;
            out->has_zone = true;
            return true;
        }
    }
    return span_is(word, tzname[0]) || span_is(word, tzname[1]);
}

static bool read_word(struct span word, struct spelling *out)
{
    static const char *const months[] = {
        "January", "February", "March",     "April",   "May",      "June",
        "July",    "August",   "September", "October", "November", "December",
    };
    static const char *const days[] = { "Monday",   "Tuesday", "Wednesday",
                                        "Thursday", "Friday",  "Saturday",
                                        "Sunday" };
    static const char *const fillers[] = { "T",  "at", "of", "st",
                                           "nd", "rd", "th", NULL };
    const int month = find_name(word, months, COUNT_OF(months));

    if (month >= 0 && !out->named_month) {
        out->named_month = month + 1;
        return true;
    }
    if (span_is(word, "AM") || span_is(word, "PM")) {
        const bool valid = out->has_clock && out->hour <= 12;

        out->hour = out->hour % 12 + (span_is(word, "PM") ? 12 : 0);
        return valid;
    }
    return span_is_any(word, fillers) ||
           find_name(word, days, COUNT_OF(days)) >= 0 || read_zone(word, out);
}

/* After "25.12.2026 10:00", "-11:00" is sooner the end of an interval. */
static bool offset_may_follow(const struct spelling *spelling, char sign)
{
    return sign == '+' || spelling->has_seconds || spelling->has_zone ||
           spelling->date[0].digits == 4;
}

static bool take_piece(struct span *text, struct spelling *out)
{
    const char first = text->text[0];

    if (is_letter(first))
        return read_word(take_while(text, is_letter), out);
    if (is_digit(first)) {
        const struct number number = take_number(text);

        if (span_skip(text, ":"))
            return take_clock(text, number, out);
        if (out->date_count == COUNT_OF(out->date))
            return false;
        out->date[out->date_count++] = number;
        return true;
    }
    if (span_skip(text, NO_BREAK_SPACE) || span_skip(text, NARROW_SPACE))
        return true;
    *text = span_from(*text, 1);
    if (out->has_clock && out->date_count + !!out->named_month >= 3 &&
        (first == '+' || first == '-'))
        return offset_may_follow(out, first) &&
               take_offset(text, first == '+' ? 1 : -1, out);
    out->dashed |= first == '-';
    return first && strchr(" -/.,_", first) && (text->length || first == '.');
}

static bool take_apart(struct span text, struct spelling *out)
{
    *out = (struct spelling){ 0 };
    while (text.length)
        if (!take_piece(&text, out))
            return false;
    return true;
}

bool cell_is_time_of_day(struct span text)
{
    struct spelling spelling;

    return take_apart(text, &spelling) && spelling.has_clock &&
           !spelling.date_count && !spelling.named_month;
}

struct date {
    struct number year, month, day;
};

/* False if the pieces are no date. With dashes, 24-12-25 could start or end
 * with its year. */
static bool arrange(const struct spelling *spelling, enum date_order order,
                    struct date *out)
{
    const struct number *n = spelling->date;
    const struct number first_day = { 1, 1 };
    const struct number named = { spelling->named_month, 2 };
    const size_t numbers = spelling->named_month ? 0 : spelling->date_count;
    const bool year_first = n[0].digits == 4;

    if (spelling->named_month && spelling->date_count == 2)
        *out = (struct date){ n[!year_first], named, n[year_first] };
    else if (spelling->named_month && spelling->date_count == 1 && year_first)
        *out = (struct date){ n[0], named, first_day };
    else if (numbers == 2 && year_first && spelling->dashed)
        *out = (struct date){ n[0], n[1], first_day };
    else if (numbers == 2 && n[1].digits == 4 && !spelling->has_clock)
        *out = (struct date){ n[1], n[0], first_day };
    else if (numbers == 3 && year_first)
        *out = (struct date){ n[0], n[1], n[2] };
    else if (numbers == 3 && (n[2].digits == 4 || !spelling->dashed))
        *out =
            (struct date){ n[2], n[order == DAY_FIRST], n[order != DAY_FIRST] };
    else
        return false;
    if (out->year.digits == 2)
        out->year.value += out->year.value < 69 ? 2000 : 1900;
    return (out->year.digits == 2 || out->year.digits == 4) &&
           out->month.digits <= 2 && out->day.digits <= 2;
}

/* scalar_time() reads a repeated hour as the one nearer to its `now`. */
static int read_iso(struct span iso, bool local, enum date_order order,
                    struct cell_time *out, struct error *err)
{
    if (scalar_time(iso.text, iso.length, 0, &out->earlier[order], err) < 0)
        return error_result(err);
    out->later[order] = out->earlier[order];
    if (!local)
        return 0;
    return scalar_time(iso.text, iso.length, USEC_LATEST, &out->later[order],
                       err);
}

static int read_date(const struct spelling *spelling, struct date date,
                     enum date_order order, struct cell_time *out,
                     struct error *err)
{
    const int zone = abs(spelling->zone_minutes);
    char iso[128];
    int length = snprintf(iso, sizeof iso, "%04d-%02d-%02dT%02d:%02d:%02d",
                          date.year.value, date.month.value, date.day.value,
                          spelling->hour, spelling->minute, spelling->second);

    if (spelling->microsecond)
        length += snprintf(iso + length, sizeof iso - (size_t)length, ".%06d",
                           spelling->microsecond);
    if (spelling->has_zone)
        snprintf(iso + length, sizeof iso - (size_t)length, "%c%02d:%02d",
                 spelling->zone_minutes < 0 ? '-' : '+', zone / 60, zone % 60);
    return read_iso(span_of(iso), !spelling->has_zone, order, out, err);
}

/* Meters stamp the last reading of a day 24:00. */
static int read_moment(struct spelling spelling, struct date date,
                       enum date_order order, struct cell_time *out,
                       struct error *err)
{
    if (spelling.hour != 24 || spelling.minute || spelling.second ||
        spelling.microsecond)
        return read_date(&spelling, date, order, out, err);
    spelling.hour = 23;
    spelling.minute = spelling.second = 59;
    if (read_date(&spelling, date, order, out, err) < 0)
        return error_result(err);
    out->earlier[order] = out->later[order] += USEC_PER_SECOND;
    return 0;
}

static int not_a_time(struct span text, struct error *err)
{
    return error_set(err, EINVAL,
                     "\"%.*s\" is not a time; write it like 2026-12-25 10:00, "
                     "2026-12-25T10:00:00+01:00 or as epoch seconds",
                     SPAN_SHOWN(text));
}

static int in_both_orders(int result, struct cell_time *out)
{
    out->earlier[MONTH_FIRST] = out->earlier[DAY_FIRST];
    out->later[MONTH_FIRST] = out->later[DAY_FIRST];
    return result;
}

/* 20261225, 202612251000 or 20261225100000; no epoch number has as many digits
 * between 1980 and the year 5000. */
static int read_compact(struct span digits, struct cell_time *out,
                        struct error *err)
{
    char iso[] = "YYYYMMDDT000000";

    memcpy(iso, digits.text, 8);
    memcpy(iso + 9, digits.text + 8, digits.length - 8);
    return in_both_orders(read_iso(span_of(iso), true, DAY_FIRST, out, err),
                          out);
}

static int read_spelling(struct span text, struct cell_time *out,
                         struct error *err)
{
    struct spelling spelling;
    struct date dates[DATE_ORDERS];

    if (!take_apart(text, &spelling) ||
        !arrange(&spelling, DAY_FIRST, &dates[DAY_FIRST]) ||
        !arrange(&spelling, MONTH_FIRST, &dates[MONTH_FIRST]))
        return not_a_time(text, err);

    const int result =
        read_moment(spelling, dates[DAY_FIRST], DAY_FIRST, out, err);
    if (dates[DAY_FIRST].day.value == dates[MONTH_FIRST].day.value)
        return in_both_orders(result, out);
    if (dates[MONTH_FIRST].month.value > 12)
        return result;
    if (read_moment(spelling, dates[MONTH_FIRST], MONTH_FIRST, out, err) < 0 &&
        result < 0)
        return error_result(err);
    return 0;
}

int cell_time_parse(struct span text, struct cell_time *out, struct error *err)
{
    struct span rest = text;
    const size_t digits = take_while(&rest, is_digit).length;

    *out = (struct cell_time){ 0 };
    if (!rest.length && (digits == 8 || digits == 12 || digits == 14))
        return read_compact(text, out, err);
    if (digits == 5 && (!rest.length || strchr(".,", *rest.text)))
        return error_set(err, EINVAL,
                         "\"%.*s\" is not a time; if it is a spreadsheet's "
                         "count of days, format the column as dates",
                         SPAN_SHOWN(text));
    if (digits >= 8) /* epoch, or ISO 8601 without marks */
        return in_both_orders(read_iso(text, digits == 8, DAY_FIRST, out, err),
                              out);
    return read_spelling(text, out, err);
}
