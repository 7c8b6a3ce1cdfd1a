#include "fs/formats/table/cell_time.h"

#include "fs/formats/table/heading.h"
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
    bool dashed, dotted;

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

static struct number take_number(struct span *text, size_t most_digits)
{
    struct number number = { 0, 0 };

    for (; number.digits < most_digits && text->length && is_digit(*text->text);
         number.digits++, *text = span_from(*text, 1))
        number.value = number.value * 10 + (*text->text - '0');
    return number;
}

static bool take_two_digits(struct span *text, int *out)
{
    const struct number number = take_number(text, 3);

    *out = number.value;
    return number.digits == 2;
}

static void take_fraction(struct span *text, struct spelling *out)
{
    if (text->length < 2 || !is_digit(text->text[1]) ||
        !(span_skip(text, ".") || span_skip(text, ",")))
        return;

    const struct span fraction = take_while(text, is_digit);
    for (size_t i = 0; i < 6; i++)
        out->microsecond = out->microsecond * 10 +
                           (i < fraction.length ? fraction.text[i] - '0' : 0);
}

/* 9:05, 09:05:30.5, or without marks 0905 and 090530. */
static bool take_clock(struct span *text, struct spelling *out)
{
    const struct number first = take_number(text, 6);
    const bool marked = first.digits <= 2;
    const int packed = first.value * (first.digits == 4 ? 100 : 1);

    if (out->has_clock || (!marked && first.digits % 2))
        return false;
    out->has_clock = true;
    out->hour = marked ? first.value : packed / 10000;
    out->minute = packed / 100 % 100;
    out->second = marked ? 0 : packed % 100;
    if (marked &&
        !(span_skip(text, ":") && take_two_digits(text, &out->minute)))
        return false;
    out->has_seconds = marked ? span_skip(text, ":") : first.digits == 6;
    if (marked && out->has_seconds && !take_two_digits(text, &out->second))
        return false;
    if (out->has_seconds)
        take_fraction(text, out);
    return true;
}

/* What follows the sign: 1, 01, 0100 or 01:00. It may follow "GMT". */
static bool take_offset(struct span *text, int sign, struct spelling *out)
{
    const struct number number = take_number(text, 5);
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
    return false;
}

static bool is_local_zone(struct span word)
{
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
           find_name(word, days, COUNT_OF(days)) >= 0 || read_zone(word, out) ||
           is_local_zone(word);
}

/* After "25.12.2026 10:00", "-11:00" is sooner the end of an interval. */
static bool offset_may_follow(const struct spelling *spelling, char sign)
{
    return sign == '+' || spelling->has_seconds || spelling->has_zone ||
           spelling->date[0].digits == 4;
}

static bool take_digits(struct span *text, struct spelling *out)
{
    struct span after = *text;
    const size_t digits = take_while(&after, is_digit).length;

    if (digits >= 8 && !out->date_count) { /* 20261225 */
        for (; out->date_count < 3; out->date_count++)
            out->date[out->date_count] =
                take_number(text, out->date_count ? 2 : 4);
    } else if (span_skip(&after, ":") || (out->date_count == 3 && digits > 3)) {
        return take_clock(text, out);
    } else if (out->date_count < 3 && digits <= 4) {
        out->date[out->date_count++] = take_number(text, 4);
    } else {
        return false;
    }
    return true;
}

static bool take_piece(struct span *text, struct spelling *out)
{
    const char first = text->text[0];

    if (is_letter(first))
        return read_word(take_while(text, is_letter), out);
    if (is_digit(first))
        return take_digits(text, out);
    if (span_skip(text, NO_BREAK_SPACE) || span_skip(text, NARROW_SPACE))
        return true;
    *text = span_from(*text, 1);
    if (out->has_clock && out->date_count + !!out->named_month >= 3 &&
        (first == '+' || first == '-'))
        return offset_may_follow(out, first) &&
               take_offset(text, first == '+' ? 1 : -1, out);
    out->dashed |= first == '-';
    out->dotted |= first == '.' && out->date_count == 1;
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

int cell_time_of_day(struct span text)
{
    struct spelling clock;

    if (!take_apart(text, &clock) || !clock.has_clock || clock.date_count ||
        clock.named_month)
        return -1;
    return clock.hour * 3600 + clock.minute * 60 + clock.second;
}

struct date {
    struct number year, month, day;
};

/* False if the pieces are no date. With dashes, 24-12-25 could start or end
 * with its year. */
static bool arrange(const struct spelling *spelling, char lead,
                    enum date_order order, struct date *out)
{
    const struct number *n = spelling->date;
    const struct number first_day = { 1, 1 };
    const struct number named = { spelling->named_month, 2 };
    const size_t numbers = spelling->named_month ? 0 : spelling->date_count;
    const bool year_first = n[0].digits == 4 || lead == 'y';
    const bool day_first = lead ? lead == 'd' : order == DAY_FIRST;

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
    else if (numbers == 3 && (n[2].digits == 4 || lead || !spelling->dashed))
        *out = (struct date){ n[2], n[day_first], n[!day_first] };
    else
        return false;
    if (out->year.digits == 2)
        out->year.value += out->year.value < 69 ? 2000 : 1900;
    return (out->year.digits == 2 || out->year.digits == 4) &&
           out->month.digits <= 2 && out->day.digits <= 2;
}

/* 0 if the calendar has no such moment. Meters stamp a day's end 24:00. */
static usec reading_of(const struct spelling *spelling, struct date date)
{
    struct tm day = { .tm_year = date.year.value - 1900,
                      .tm_mon = date.month.value - 1,
                      .tm_mday = date.day.value };
    const int64_t midnight = timegm(&day);
    const int clock =
        spelling->hour * 3600 + spelling->minute * 60 + spelling->second;
    const usec reading =
        SECONDS(midnight + clock - (int64_t)spelling->zone_minutes * 60) +
        spelling->microsecond;

    if (day.tm_mon != date.month.value - 1 || spelling->minute > 59 ||
        spelling->second > 60 || clock > 86400 || reading < USEC_EARLIEST)
        return 0;
    return reading;
}

bool cell_time_parse(struct span text, char lead, struct cell_time *out)
{
    struct span rest = text;
    const size_t digits = take_while(&rest, is_digit).length;
    struct spelling spelling;
    struct error ignored;
    struct date date;

    /* Between 1980 and the year 5000, no epoch number has as many digits as
     * 20261225, 202612251000 or 20261225100000. */
    if (digits > 8 && (rest.length || (digits != 12 && digits != 14))) {
        *out = (struct cell_time){ .zoned = true, .has_clock = true };
        text.length -= span_is(rest, ":"); /* as rrdtool fetch prints it */
        if (scalar_time(text.text, text.length, 0, out->readings, &ignored) < 0)
            return false;
        out->readings[MONTH_FIRST] = out->readings[DAY_FIRST];
        return true;
    }
    if (!take_apart(text, &spelling))
        return false;
    *out = (struct cell_time){ .zoned = spelling.has_zone,
                               .has_clock = spelling.has_clock,
                               .dotted = spelling.dotted };
    for (enum date_order order = 0; order < DATE_ORDERS; order++)
        if (arrange(&spelling, lead, order, &date))
            out->readings[order] = reading_of(&spelling, date);
    return out->readings[DAY_FIRST] || out->readings[MONTH_FIRST];
}

enum zone_hint cell_time_hint(struct span heading, int *minutes)
{
    struct spelling zone = { 0 };

    while (heading.length) {
        const struct span word = heading_next_word(&heading);

        if (heading_is(word, "utc gmt timeutc ")) {
            heading = span_trim(heading);
            const int sign =
                span_skip(&heading, "+") ? 1 : -span_skip(&heading, "-");

            if (sign && !take_offset(&heading, sign, &zone))
                return HINT_DOUBTFUL;
            *minutes = zone.zone_minutes;
            return HINT_OFFSET;
        }
        if (word.length > 2 && word.text[1] <= 'Z' && !is_local_zone(word) &&
            (read_zone(word, &zone) || heading_is(word, "bst cdt cst ist ")))
            return HINT_DOUBTFUL;
    }
    return HINT_NONE;
}
