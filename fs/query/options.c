#include "fs/query/options.h"

#include <assert.h>
#include <ctype.h>
#include <math.h>
#include <strings.h>

#include "store/base/cleanup.h"
#include "store/base/scalar.h"

enum {
    MAX_PIXELS = 10000
};

static int keep_text(struct option_parser *parser, const char *value,
                     uint16_t *offset, struct error *err)
{
    const size_t size = strlen(value) + 1;

    if (size > sizeof parser->query->text - parser->text_used)
        return error_set(err, EINVAL, "longer than a file's name can be");
    memcpy(parser->query->text + parser->text_used, value, size);
    *offset = (uint16_t)parser->text_used;
    parser->text_used += size;
    return 0;
}

static int keep_another(struct option_parser *parser, const char *value,
                        uint16_t *offsets, uint16_t *count, struct error *err)
{
    for (uint16_t i = 0; i < *count; i++)
        if (strcmp(query_text(parser->query, offsets[i]), value) == 0)
            return error_set(err, EINVAL, "'%s' is given twice", value);
    if (*count == QUERY_MAX_REPEATS)
        return error_set(err, EINVAL, "given more than %d times",
                         QUERY_MAX_REPEATS);
    return keep_text(parser, value, &offsets[(*count)++], err);
}

static int take_time(struct option_parser *parser, const char *value, usec *out,
                     struct error *err)
{
    const size_t length = strlen(value);
    struct error ignored;
    usec duration;

    if (strchr("-+nNtTyY", value[0]))
        parser->query->uses_clock = true;
    if (scalar_time_in(value, length, SECONDS(usec_seconds(parser->now)),
                       parser->query->grid.zone, out, err) == 0)
        return 0;
    if (isdigit((unsigned char)value[0]) &&
        isalpha((unsigned char)value[length - 1]) &&
        scalar_duration(value, length, &duration, &ignored) == 0)
        return error_set(err, EINVAL,
                         "'%s' is not a time; for that long ago, write -%s",
                         value, value);
    return error_result(err);
}

static int take_start(struct option_parser *parser, const char *value,
                      struct error *err)
{
    parser->query->has_start = true;
    return take_time(parser, value, &parser->query->start, err);
}

static int take_end(struct option_parser *parser, const char *value,
                    struct error *err)
{
    struct query *query = parser->query;

    query->has_end = true;
    if (take_time(parser, value, &query->end, err) < 0)
        return error_result(err);
    /* "now" reaches what has come in this very second. */
    if (tolower((unsigned char)value[0]) == 'n' &&
        query->end == SECONDS(usec_seconds(parser->now)))
        query->end = parser->now;
    return 0;
}

/* As in p50 or p99.9. */
static bool parse_percentile(const char *value, struct event_function *out)
{
    struct error ignored;
    struct value number;

    if (tolower((unsigned char)value[0]) != 'p' ||
        !isdigit((unsigned char)value[1]) ||
        scalar_value(value + 1, strlen(value + 1), &number, &ignored) < 0)
        return false;
    *out =
        (struct event_function){ FIGURE_PERCENTILE, value_to_double(number) };
    return out->percent <= 100;
}

static int take_function(struct option_parser *parser, const char *value,
                         struct error *err)
{
    struct query *query = parser->query;

    query->has_function = true;
    query->function = FUNCTION_AVERAGE;
    query->events = (struct event_function){
        strcasecmp(value, "count") == 0 ? FIGURE_COUNT : FIGURE_AVERAGE, 0
    };
    query->sum = query->events.figure || strcasecmp(value, "sum") == 0;
    if (query->sum || function_parse(value, &query->function) ||
        parse_percentile(value, &query->events))
        return 0;
    return error_set(err, EINVAL,
                     "'%s' is not a function; use average, min, max, last, "
                     "sum, hwpredict, mhwpredict, seasonal, devseasonal, "
                     "devpredict or failures; for events also count, or a "
                     "percentile such as p99",
                     value);
}

static int take_seconds(const char *value, int64_t *out, struct error *err)
{
    usec duration;

    if (scalar_duration(value, strlen(value), &duration, err) < 0)
        return error_result(err);
    if (duration <= 0 || duration % USEC_PER_SECOND ||
        duration > SECONDS(MAX_ROW_SECONDS))
        return error_set(err, EINVAL,
                         "'%s' is not a whole number of seconds from 1 to %lld",
                         value, (long long)MAX_ROW_SECONDS);
    *out = duration / USEC_PER_SECOND;
    return 0;
}

static int take_step(struct option_parser *parser, const char *value,
                     struct error *err)
{
    if (grid_parse_period(value, &parser->query->grid))
        return 0;
    if (isalpha((unsigned char)value[0]))
        return error_set(err, EINVAL,
                         "'%s' is not a step; use a duration such as 5m, or "
                         "day, week, month or year",
                         value);
    parser->query->grid.period = PERIOD_FIXED;
    return take_seconds(value, &parser->query->grid.step, err);
}

static int take_zone(struct option_parser *parser, const char *value,
                     struct error *err)
{
    return zone_find(value, &parser->query->grid.zone, err);
}

static int take_shift(struct option_parser *parser, const char *value,
                      struct error *err)
{
    return take_seconds(value, &parser->query->shift, err);
}

static int take_every(struct option_parser *parser, const char *value,
                      struct error *err)
{
    return take_seconds(value, &parser->query->every, err);
}

static int take_scale(struct option_parser *parser, const char *value,
                      struct error *err)
{
    struct value factor;

    if (scalar_value(value, strlen(value), &factor, err) < 0)
        return error_result(err);
    parser->query->scale = value_to_double(factor);
    if (!isnormal(parser->query->scale))
        return error_set(err, EINVAL, "'%s' is not a factor such as 8 or 0.001",
                         value);
    return 0;
}

static int take_combine(struct option_parser *parser, const char *value,
                        struct error *err)
{
    static const char *const names[] = { "sum", "average", "min", "max",
                                         "count" };

    parser->query->uses_clock = true; /* to tell which metrics are live */
    for (unsigned i = 0; i < COUNT_OF(names); i++) {
        if (strcasecmp(value, names[i]) == 0) {
            parser->query->combine = COMBINE_SUM + i;
            return 0;
        }
    }
    return error_set(err, EINVAL,
                     "'%s' is not known; use sum, average, min, max or count",
                     value);
}

static int take_source(struct option_parser *parser, const char *value,
                       struct error *err)
{
    struct query *query = parser->query;

    return keep_another(parser, value, query->sources, &query->source_count,
                        err);
}

static int take_time_form(struct option_parser *parser, const char *value,
                          struct error *err)
{
    parser->query->iso_time = strcasecmp(value, "iso") == 0;
    if (parser->query->iso_time || strcasecmp(value, "epoch") == 0)
        return 0;
    return error_set(err, EINVAL, "'%s' is neither epoch nor iso", value);
}

static int take_match(struct option_parser *parser, const char *value,
                      struct error *err)
{
    return keep_text(parser, value, &parser->query->match, err);
}

static int take_find(struct option_parser *parser, const char *value,
                     struct error *err)
{
    return keep_text(parser, value, &parser->query->find, err);
}

static int take_under(struct option_parser *parser, const char *value,
                      struct error *err)
{
    return keep_text(parser, value, &parser->query->under, err);
}

static int take_quiet(struct option_parser *parser, const char *value,
                      struct error *err)
{
    if (strcasecmp(value, "yes") != 0)
        return error_set(err, EINVAL, "'%s' is not known; use quiet=yes",
                         value);
    parser->query->quiet = parser->query->uses_clock = true;
    return 0;
}

static int take_label(struct option_parser *parser, const char *value,
                      struct error *err)
{
    struct query *query = parser->query;

    if (!strchr(value + 1, ':'))
        return error_set(err, EINVAL,
                         "'%s' is not NAME:VALUE, as in label=env:prod", value);
    return keep_another(parser, value, query->labels, &query->label_count, err);
}

static int take_count(const char *value, uint32_t most, uint32_t *out,
                      struct error *err)
{
    const unsigned long n = strtoul(value, NULL, 10);

    if (value[strspn(value, "0123456789")] || n < 1 || n > most)
        return error_set(err, EINVAL, "'%s' is not a whole number from 1 to %u",
                         value, most);
    *out = (uint32_t)n;
    return 0;
}

static int take_top(struct option_parser *parser, const char *value,
                    struct error *err)
{
    return take_count(value, QUERY_MAX_TOP, &parser->query->top, err);
}

static int take_width(struct option_parser *parser, const char *value,
                      struct error *err)
{
    return take_count(value, MAX_PIXELS, &parser->query->width, err);
}

static int take_height(struct option_parser *parser, const char *value,
                       struct error *err)
{
    return take_count(value, MAX_PIXELS, &parser->query->height, err);
}

static int take_title(struct option_parser *parser, const char *value,
                      struct error *err)
{
    return keep_text(parser, value, &parser->query->title, err);
}

static int take_old(struct option_parser *parser, const char *value,
                    struct error *err)
{
    static const char *const names[] = { [OLD_REFUSE] = "refuse",
                                         [OLD_MERGE] = "merge",
                                         [OLD_REPLACE] = "replace" };

    for (enum old_policy old = OLD_REFUSE; old <= OLD_REPLACE; old++) {
        if (strcasecmp(value, names[old]) == 0) {
            parser->query->old = old;
            return 0;
        }
    }
    return error_set(err, EINVAL,
                     "'%s' is not known; use merge, replace or refuse", value);
}

static int take_dates(struct option_parser *parser, const char *value,
                      struct error *err)
{
    if (strcmp(value, "dmy") != 0 && strcmp(value, "mdy") != 0 &&
        strcmp(value, "ymd") != 0)
        return error_set(err, EINVAL, "'%s' is not dmy, mdy or ymd", value);
    return keep_text(parser, value, &parser->query->dates, err);
}

static int take_decimal(struct option_parser *parser, const char *value,
                        struct error *err)
{
    if (strcmp(value, "comma") != 0 && strcmp(value, "point") != 0)
        return error_set(err, EINVAL, "'%s' is neither comma nor point", value);
    return keep_text(parser, value, &parser->query->decimal, err);
}

static int take_unknown(struct option_parser *parser, const char *value,
                        struct error *err)
{
    return keep_text(parser, value, &parser->query->unknown, err);
}

static int take_times(struct option_parser *parser, const char *value,
                      struct error *err)
{
    return keep_text(parser, value, &parser->query->times, err);
}

static int take_names(struct option_parser *parser, const char *value,
                      struct error *err)
{
    return keep_text(parser, value, &parser->query->names, err);
}

static int take_skip(struct option_parser *parser, const char *value,
                     struct error *err)
{
    return keep_text(parser, value, &parser->query->skip, err);
}

const struct option options_known[] = {
    { "start", take_start, QUERY_RANGE, false },
    { "end", take_end, QUERY_RANGE, false },
    { "cf", take_function, QUERY_ROWS, false },
    { "step", take_step, QUERY_ROWS, false },
    { "source", take_source, QUERY_SOURCE, true },
    { "time", take_time_form, QUERY_TIME, false },
    { "match", take_match, QUERY_FILTER, false },
    { "label", take_label, QUERY_FILTER, true },
    { "find", take_find, QUERY_FILTER, false },
    { "quiet", take_quiet, QUERY_FILTER, false },
    { "zone", take_zone, QUERY_ZONE, false },
    { "shift", take_shift, QUERY_ROWS, false },
    { "scale", take_scale, QUERY_ROWS, false },
    { "combine", take_combine, QUERY_ACROSS, false },
    { "top", take_top, QUERY_ACROSS, false },
    { "width", take_width, QUERY_SIZE, false },
    { "height", take_height, QUERY_SIZE, false },
    { "title", take_title, QUERY_TITLE, false },
    { "every", take_every, QUERY_EVERY, false },
    { "old", take_old, QUERY_OLD, false },
    { "under", take_under, QUERY_UNDER, false },
    { "dates", take_dates, QUERY_SHEET, false },
    { "decimal", take_decimal, QUERY_SHEET, false },
    { "unknown", take_unknown, QUERY_SHEET, false },
    { "times", take_times, QUERY_SHEET, false },
    { "names", take_names, QUERY_SHEET, false },
    { "skip", take_skip, QUERY_SHEET, false },
    { 0 },
};
static_assert(COUNT_OF(options_known) <= 64, "`seen` has a bit for each");
