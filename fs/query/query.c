#include "fs/query/query.h"

#include <ctype.h>
#include <math.h>
#include <strings.h>

#include "store/base/cleanup.h"
#include "store/base/scalar.h"
#include "store/base/span.h"

enum {
    MAX_PIXELS = 10000
};

struct parser {
    struct query *query;
    usec now;
    size_t text_used;
    unsigned seen; /* a bit for each row of `options` */
};

/* `value` is unescaped, and not empty. */
typedef int option_fn(struct parser *parser, const char *value,
                      struct error *err);

static int keep_text(struct parser *parser, const char *value, uint16_t *offset,
                     struct error *err)
{
    const size_t size = strlen(value) + 1;

    if (size > sizeof parser->query->text - parser->text_used)
        return error_set(err, EINVAL, "longer than a file's name can be");
    memcpy(parser->query->text + parser->text_used, value, size);
    *offset = (uint16_t)parser->text_used;
    parser->text_used += size;
    return 0;
}

static int keep_another(struct parser *parser, const char *value,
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

static int take_time(struct parser *parser, const char *value, usec *out,
                     struct error *err)
{
    const size_t length = strlen(value);
    struct error ignored;
    usec duration;

    if (strchr("-+nNtTyY", value[0]))
        parser->query->uses_clock = true;
    if (scalar_time_in(value, length, parser->now, parser->query->grid.zone,
                       out, err) == 0)
        return 0;
    if (isdigit((unsigned char)value[0]) &&
        isalpha((unsigned char)value[length - 1]) &&
        scalar_duration(value, length, &duration, &ignored) == 0)
        return error_set(err, EINVAL,
                         "'%s' is not a time; for that long ago, write -%s",
                         value, value);
    return error_result(err);
}

static int take_start(struct parser *parser, const char *value,
                      struct error *err)
{
    parser->query->has_start = true;
    return take_time(parser, value, &parser->query->start, err);
}

static int take_end(struct parser *parser, const char *value, struct error *err)
{
    parser->query->has_end = true;
    return take_time(parser, value, &parser->query->end, err);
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

static int take_function(struct parser *parser, const char *value,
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

static int take_step(struct parser *parser, const char *value,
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

static int take_zone(struct parser *parser, const char *value,
                     struct error *err)
{
    return zone_find(value, &parser->query->grid.zone, err);
}

static int take_shift(struct parser *parser, const char *value,
                      struct error *err)
{
    return take_seconds(value, &parser->query->shift, err);
}

static int take_every(struct parser *parser, const char *value,
                      struct error *err)
{
    return take_seconds(value, &parser->query->every, err);
}

static int take_scale(struct parser *parser, const char *value,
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

static int take_combine(struct parser *parser, const char *value,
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

static int take_source(struct parser *parser, const char *value,
                       struct error *err)
{
    struct query *query = parser->query;

    return keep_another(parser, value, query->sources, &query->source_count,
                        err);
}

static int take_time_form(struct parser *parser, const char *value,
                          struct error *err)
{
    parser->query->iso_time = strcasecmp(value, "iso") == 0;
    if (parser->query->iso_time || strcasecmp(value, "epoch") == 0)
        return 0;
    return error_set(err, EINVAL, "'%s' is neither epoch nor iso", value);
}

static int take_match(struct parser *parser, const char *value,
                      struct error *err)
{
    return keep_text(parser, value, &parser->query->match, err);
}

static int take_find(struct parser *parser, const char *value,
                     struct error *err)
{
    return keep_text(parser, value, &parser->query->find, err);
}

static int take_under(struct parser *parser, const char *value,
                      struct error *err)
{
    return keep_text(parser, value, &parser->query->under, err);
}

static int take_quiet(struct parser *parser, const char *value,
                      struct error *err)
{
    if (strcasecmp(value, "yes") != 0)
        return error_set(err, EINVAL, "'%s' is not known; use quiet=yes",
                         value);
    parser->query->quiet = parser->query->uses_clock = true;
    return 0;
}

static int take_label(struct parser *parser, const char *value,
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

static int take_top(struct parser *parser, const char *value, struct error *err)
{
    return take_count(value, QUERY_MAX_TOP, &parser->query->top, err);
}

static int take_width(struct parser *parser, const char *value,
                      struct error *err)
{
    return take_count(value, MAX_PIXELS, &parser->query->width, err);
}

static int take_height(struct parser *parser, const char *value,
                       struct error *err)
{
    return take_count(value, MAX_PIXELS, &parser->query->height, err);
}

static int take_title(struct parser *parser, const char *value,
                      struct error *err)
{
    return keep_text(parser, value, &parser->query->title, err);
}

static int take_old(struct parser *parser, const char *value, struct error *err)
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

static int take_dates(struct parser *parser, const char *value,
                      struct error *err)
{
    if (strcmp(value, "dmy") != 0 && strcmp(value, "mdy") != 0 &&
        strcmp(value, "ymd") != 0)
        return error_set(err, EINVAL, "'%s' is not dmy, mdy or ymd", value);
    return keep_text(parser, value, &parser->query->dates, err);
}

static int take_decimal(struct parser *parser, const char *value,
                        struct error *err)
{
    if (strcmp(value, "comma") != 0 && strcmp(value, "point") != 0)
        return error_set(err, EINVAL, "'%s' is neither comma nor point", value);
    return keep_text(parser, value, &parser->query->decimal, err);
}

static int take_unknown(struct parser *parser, const char *value,
                        struct error *err)
{
    return keep_text(parser, value, &parser->query->unknown, err);
}

static int take_times(struct parser *parser, const char *value,
                      struct error *err)
{
    return keep_text(parser, value, &parser->query->times, err);
}

static int take_names(struct parser *parser, const char *value,
                      struct error *err)
{
    return keep_text(parser, value, &parser->query->names, err);
}

static int take_skip(struct parser *parser, const char *value,
                     struct error *err)
{
    return keep_text(parser, value, &parser->query->skip, err);
}

static const struct option {
    const char *name;
    option_fn *take;
    unsigned set;
    bool repeats;
} known_options[] = {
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
};

static const struct option *find_option(const char *name, size_t length,
                                        unsigned allowed)
{
    for (size_t i = 0; i < COUNT_OF(known_options); i++) {
        const struct option *option = &known_options[i];

        if (!(option->set & ~allowed) && strlen(option->name) == length &&
            memcmp(option->name, name, length) == 0)
            return option;
    }
    return NULL;
}

static int refuse_option(const char *name, size_t length, unsigned allowed,
                         struct error *err)
{
    AUTO(buf_free) struct buf names = { 0 };

    for (size_t i = 0; i < COUNT_OF(known_options); i++)
        if (!(known_options[i].set & ~allowed))
            buf_printf(&names, "%s%s", names.size ? ", " : "",
                       known_options[i].name);
    return error_set(
        err, EINVAL, "'%.*s' is not an option of this file, which takes %s",
        (int)length, name, names.size ? buf_string(&names) : "none");
}

static int parse_value(struct parser *parser, const struct option *option,
                       const char *text, size_t length, struct error *err)
{
    AUTO(buf_free) struct buf unescaped = { 0 };
    const unsigned bit = 1U << (option - known_options);

    if ((parser->seen & bit) && !option->repeats)
        return error_set(err, EINVAL, "given twice");
    parser->seen |= bit;
    if (length == 0)
        return error_set(err, EINVAL, "no value; write %s=VALUE", option->name);
    if (scalar_unescape(text, length, &unescaped, err) < 0)
        return error_result(err);

    const char *value = buf_string(&unescaped);
    if (buf_check(&unescaped, err) < 0)
        return error_result(err);
    if (strlen(value) != unescaped.size)
        return error_set(err, EINVAL, "a value cannot hold a NUL byte");
    return option->take(parser, value, err);
}

static int parse_option(struct parser *parser, const char *text, size_t length,
                        unsigned allowed, struct error *err)
{
    const char *equals = memchr(text, '=', length);
    const size_t name_length = equals ? (size_t)(equals - text) : length;
    const size_t value_at = equals ? name_length + 1 : length;
    const struct option *option = find_option(text, name_length, allowed);

    if (length == 0)
        return error_set(err, EINVAL, "an option is empty; drop the comma");
    if (!option)
        return refuse_option(text, name_length, allowed, err);
    if (parse_value(parser, option, text + value_at, length - value_at, err) ==
        0)
        return 0;
    if (err->code == ERANGE)
        err->code = EINVAL;
    return error_wrap(err, "%s", option->name);
}

/* Takes either the zone, which dates need, or all the rest. */
static int parse_options(struct parser *parser, const char *text, size_t length,
                         unsigned allowed, bool zone, struct error *err)
{
    for (size_t at = 0; length > 0 && at <= length;) {
        const char *comma = memchr(text + at, ',', length - at);
        const size_t end = comma ? (size_t)(comma - text) : length;
        struct span option = { text + at, end - at };

        if (span_skip(&option, "zone=") == zone &&
            parse_option(parser, text + at, end - at, allowed, err) < 0)
            return error_result(err);
        at = end + 1;
    }
    return 0;
}

static int parse_onto(struct query query, const char *options, size_t length,
                      unsigned allowed, usec now, struct query *out,
                      struct error *err)
{
    struct parser parser = {
        .query = &query,
        .now = SECONDS(usec_seconds(now)),
        .text_used = 1,
    };

    if (length > MAX_NAME)
        return error_set(err, EINVAL, "longer than a file's name can be");
    if (parse_options(&parser, options, length, allowed, true, err) < 0 ||
        parse_options(&parser, options, length, allowed, false, err) < 0)
        return error_result(err);
    if (query.has_start && !query.has_end)
        query.uses_clock = true;
    if (query.has_start && query.has_end && query.start > query.end)
        return error_set(err, EINVAL, "start is later than end");
    *out = query;
    return 0;
}

int query_parse(const char *options, size_t length, unsigned allowed, usec now,
                struct query *out, struct error *err)
{
    return parse_onto((struct query){ 0 }, options, length, allowed, now, out,
                      err);
}

int query_override(const char *options, size_t length, unsigned allowed,
                   usec now, struct query *query, struct error *err)
{
    const usec span = query->end - query->start;

    query->has_start = query->has_end = false;
    if (parse_onto(*query, options, length, allowed, now, query, err) < 0)
        return error_result(err);
    if (!query->has_start)
        query->start = query->end - span;
    query->has_start = query->has_end = true;
    return query->start > query->end
               ? error_set(err, EINVAL, "start is later than end")
               : 0;
}

bool query_wants_source(const struct query *query, const char *name)
{
    for (uint16_t i = 0; i < query->source_count; i++)
        if (strcmp(query->text + query->sources[i], name) == 0)
            return true;
    return query->source_count == 0;
}
