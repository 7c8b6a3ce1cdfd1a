/* sheet_layout.h: what the top of a table says about the rest. */
#pragma once

#include "fs/formats/table/csv.h"
#include "store/base/error.h"

enum {
    NO_COLUMN = MAX_CELLS
};

struct sheet_layout {
    char delimiter;
    uint32_t cell_count;
    uint32_t time_column;
    uint32_t clock_column; /* a time of day beside a date, or NO_COLUMN */
    size_t header_at, header_length; /* the length is 0 without a header */
    size_t rows_at;
};

/* Returns 1; or 0 if more text is needed, which a `final` text never is. */
int sheet_layout_find(struct span text, bool final, struct sheet_layout *out,
                      struct error *err);
