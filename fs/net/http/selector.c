#include "fs/net/http/selector.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "store/base/cleanup.h"

enum {
    MAX_MATCHERS = 64,
    MATCH_STEPS = 100000, /* for one label; PCRE2 backtracks, and Go does not */
};

struct selector {
    const Read__Query *query;
    pcre2_code *patterns[MAX_MATCHERS];
    pcre2_match_context *limits;
    pcre2_match_data *match;
};

void selector_freep(struct selector **selector)
{
    if (!*selector)
        return;
    for (size_t i = 0; i < MAX_MATCHERS; i++)
        pcre2_code_free((*selector)->patterns[i]);
    pcre2_match_context_free((*selector)->limits);
    pcre2_match_data_free((*selector)->match);
    free(*selector);
}

static int refuse(const Read__Matcher *matcher, int code, struct error *err)
{
    PCRE2_UCHAR cause[128];

    pcre2_get_error_message(code, cause, sizeof cause);
    return error_set(err, EINVAL, "the pattern for %s: %s", matcher->name,
                     (const char *)cause);
}

static int compile(const Read__Matcher *matcher, pcre2_code **out,
                   struct error *err)
{
    PCRE2_SIZE offset;
    int code;

    if (matcher->kind == READ__MATCHER__KIND__EQUAL ||
        matcher->kind == READ__MATCHER__KIND__NOT_EQUAL)
        return 0;
    if (matcher->kind != READ__MATCHER__KIND__MATCHING &&
        matcher->kind != READ__MATCHER__KIND__NOT_MATCHING)
        return error_set(err, EINVAL, "a matcher is of an unknown kind");
    *out = pcre2_compile((PCRE2_SPTR)matcher->value, PCRE2_ZERO_TERMINATED,
                         PCRE2_ANCHORED | PCRE2_ENDANCHORED | PCRE2_UTF, &code,
                         &offset, NULL);
    return *out ? 0 : refuse(matcher, code, err);
}

int selector_new(const Read__Query *query, struct selector **out,
                 struct error *err)
{
    AUTO(selector_freep)
    struct selector *selector = calloc(1, sizeof *selector);

    if (!selector)
        return error_no_memory(err);
    if (query->n_matchers > MAX_MATCHERS)
        return error_set(err, EINVAL, "a selector may have %d matchers",
                         MAX_MATCHERS);
    selector->query = query;
    selector->limits = pcre2_match_context_create(NULL);
    selector->match = pcre2_match_data_create(1, NULL);
    if (!selector->limits || !selector->match)
        return error_no_memory(err);
    pcre2_set_match_limit(selector->limits, MATCH_STEPS);
    for (size_t i = 0; i < query->n_matchers; i++)
        if (compile(query->matchers[i], &selector->patterns[i], err) < 0)
            return error_result(err);
    *out = TAKE(selector);
    return 0;
}

/* A label that is missing is an empty one. */
static const char *value_of(const char *label,
                            const struct prometheus_labels *labels, bool source)
{
    for (size_t i = 0; i < labels->count; i++)
        if (strcmp(labels->items[i].name, label) == 0 &&
            (source || labels->items[i].value != labels->source))
            return labels->items[i].value;
    return "";
}

int selector_takes(struct selector *selector, const char *name,
                   const struct prometheus_labels *labels, bool source,
                   struct error *err)
{
    for (size_t i = 0; i < selector->query->n_matchers; i++) {
        const Read__Matcher *matcher = selector->query->matchers[i];
        const char *value = strcmp(matcher->name, "__name__") == 0
                                ? name
                                : value_of(matcher->name, labels, source);
        const bool wanted = matcher->kind == READ__MATCHER__KIND__EQUAL ||
                            matcher->kind == READ__MATCHER__KIND__MATCHING;
        int found = strcmp(value, matcher->value) ? PCRE2_ERROR_NOMATCH : 0;

        if (selector->patterns[i])
            found = pcre2_match(selector->patterns[i], (PCRE2_SPTR)value,
                                PCRE2_ZERO_TERMINATED, 0, 0, selector->match,
                                selector->limits);
        if (found < PCRE2_ERROR_NOMATCH)
            return refuse(matcher, found, err);
        if ((found >= 0) != wanted)
            return 0;
    }
    return 1;
}

const char *selector_requires(const struct selector *selector,
                              const char *label)
{
    for (size_t i = 0; i < selector->query->n_matchers; i++) {
        const Read__Matcher *matcher = selector->query->matchers[i];

        if (matcher->kind == READ__MATCHER__KIND__EQUAL &&
            strcmp(matcher->name, label) == 0)
            return matcher->value;
    }
    return NULL;
}
