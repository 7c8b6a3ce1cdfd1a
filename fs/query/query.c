#include "fs/query/query.h"

#include "fs/query/options.h"
#include "store/base/cleanup.h"
#include "store/base/scalar.h"
#include "store/base/span.h"

static const struct option *find_option(const char *name, size_t length,
                                        unsigned allowed)
{
    for (size_t i = 0; options_known[i].name; i++) {
        const struct option *option = &options_known[i];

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

    for (size_t i = 0; options_known[i].name; i++)
        if (!(options_known[i].set & ~allowed))
            buf_printf(&names, "%s%s", names.size ? ", " : "",
                       options_known[i].name);
    return error_set(
        err, EINVAL, "'%.*s' is not an option of this file, which takes %s",
        (int)length, name, names.size ? buf_string(&names) : "none");
}

static int parse_value(struct option_parser *parser,
                       const struct option *option, const char *text,
                       size_t length, struct error *err)
{
    AUTO(buf_free) struct buf unescaped = { 0 };
    const uint64_t bit = UINT64_C(1) << (option - options_known);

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

static int parse_option(struct option_parser *parser, const char *text,
                        size_t length, unsigned allowed, struct error *err)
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
static int parse_options(struct option_parser *parser, const char *text,
                         size_t length, unsigned allowed, bool zone,
                         struct error *err)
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
    struct option_parser parser = {
        .query = &query,
        .now = now,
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
    const usec span = SECONDS(usec_seconds(query->end - query->start));

    query->has_start = query->has_end = false;
    if (parse_onto(*query, options, length, allowed, now, query, err) < 0)
        return error_result(err);
    if (query->has_end && !query->has_start)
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
