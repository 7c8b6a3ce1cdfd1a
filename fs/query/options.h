/* options.h: each option that a name can have, and how its value is read. */
#pragma once

#include "fs/query/query.h"

struct option_parser {
    struct query *query;
    usec now;
    size_t text_used;
    uint64_t seen; /* a bit for each row of `options_known` */
};

/* `value` is unescaped, and not empty. */
typedef int option_fn(struct option_parser *parser, const char *value,
                      struct error *err);

struct option {
    const char *name;
    option_fn *take;
    unsigned set;
    bool repeats;
};

/* Ends with a row that has no name. */
extern const struct option options_known[];
