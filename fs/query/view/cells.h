/* cells.h: a list of SQL's values. Zeroed, it is empty; failure is sticky. */
#pragma once

#include <stdint.h>

#include "store/base/buf.h"

struct cell {
    enum {
        CELL_NULL,
        CELL_INTEGER,
        CELL_REAL,
        CELL_TEXT,
    } type;
    union {
        int64_t integer;
        double real;
        size_t text; /* its place in `texts` */
    };
};

struct cells {
    struct buf list, texts;
};

void cells_add_integer(struct cells *cells, int64_t n);
void cells_add_real(struct cells *cells, double x);         /* NaN is NULL */
void cells_add_text(struct cells *cells, const char *text); /* may be NULL */

int cells_check(const struct cells *cells, struct error *err);
void cells_free(struct cells *cells); /* leaves it empty */

/* NaN unless it is a number. */
double cell_number(struct cell cell);

static inline size_t cells_count(const struct cells *cells)
{
    return cells->list.size / sizeof(struct cell);
}

static inline int64_t cells_bytes(const struct cells *cells)
{
    return (int64_t)(cells->list.size + cells->texts.size);
}

static inline struct cell cells_at(const struct cells *cells, size_t index)
{
    return ((const struct cell *)(const void *)cells->list.data)[index];
}

/* Of a cell that is text. */
static inline const char *cells_text(const struct cells *cells, size_t index)
{
    return cells->texts.data + cells_at(cells, index).text;
}
