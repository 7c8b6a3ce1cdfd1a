/* table.h: what a query gives: named columns over one run of rows. */
#pragma once

#include "fs/query/plan.h"

/* The strings are the table's own. */
struct table_heading {
    char *path; /* of the column's metric, in a table of many; or NULL */
    char *name;
    char *unit;      /* or NULL */
    uint32_t source; /* in table->definition */
};

/* Row i is stamped first + i * step, and covers the step that ends then. */
struct table {
    int64_t first, step; /* seconds */
    size_t rows;
    uint32_t columns;
    struct table_heading *headings;
    double *cells; /* rows * columns; NaN is unknown */
    enum function function;
    const struct definition *definition; /* if it is of one metric; or NULL */
};

/* Gives a zeroed table the plan's rows, with no names and cells yet to fill.
 * It is to be freed after a failure too. */
int table_init(struct table *table, const struct plan *plan, uint32_t columns,
               struct error *err);

/* Copies the strings; `path` and `unit` may be NULL. */
int table_name(struct table *table, uint32_t column, const char *path,
               const char *name, const char *unit, struct error *err);

/* Leaves it zeroed. Fits AUTO(). */
void table_free(struct table *table);

static inline double *table_cell(const struct table *table, size_t row,
                                 uint32_t column)
{
    return &table->cells[row * table->columns + column];
}

/* When a row ends. */
static inline int64_t table_time(const struct table *table, size_t row)
{
    return table->first + (int64_t)row * table->step;
}
