/* plan.h: which rows answer a query, and from which archive. */
#pragma once

#include "fs/query/query.h"

/* Rows `first` to `last` of a width of `step` seconds: row n ends at n * step.
 * There are none if last < first. */
struct plan {
    int archive; /* -1 if the metric has none */
    enum function function;
    int64_t step;
    int64_t first, last;
};

/* The query's range, with the defaults filled in. */
int plan_range(const struct query *query, usec last_update, usec now,
               usec *start, usec *end, struct error *err);

/* Refuses with EINVAL a range, function or step that cannot be answered. */
int plan_query(const struct query *query, usec now,
               const struct definition *definition, usec last_update,
               struct plan *out, struct error *err);

/* Whether any archive can give rows of that function. */
bool plan_has_function(const struct definition *definition,
                       enum function function);

/* EFBIG if the table would be too large to hold. */
int plan_check_size(const struct query *query, const struct plan *plan,
                    uint64_t columns, struct error *err);
