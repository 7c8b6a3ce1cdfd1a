/* csv.h: one row of a CSV file, cut into cells. */
#pragma once

#include <stdint.h>

#include "store/base/bounds.h"
#include "store/base/span.h"

enum {
    MAX_CELLS = MAX_SOURCES + 3 /* with an index, a date and a time of day */
};

struct csv_record {
    struct span line;
    uint32_t count;
    bool too_wide;                /* it has text beyond MAX_CELLS */
    bool open_quote;              /* the text ended inside quotes */
    struct span cells[MAX_CELLS]; /* trimmed, and without their quotes */
};

/* Takes the next row off `rest`. Unless the text is `final`, a row without a
 * line end is not there yet. A delimiter of ' ' means any run of blanks. */
bool csv_next(struct span *rest, char delimiter, bool final,
              struct csv_record *out);

/* Empty beyond the last. */
static inline struct span csv_cell(const struct csv_record *record, uint32_t i)
{
    return i < record->count ? record->cells[i] : span_of("");
}

/* If the line is a comment, gives what follows its '#'. */
bool csv_is_comment(const struct csv_record *record, struct span *comment);
