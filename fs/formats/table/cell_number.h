/* cell_number.h: a number as a spreadsheet of any country saves it. */
#pragma once

#include "store/base/error.h"
#include "store/base/span.h"
#include "store/base/value.h"

struct cell_number {
    struct value value;

    /* '.' or ',' if its spelling shows that to be the decimal mark; else 0. */
    char decimal_mark;

    /* The mark in a number like 1,500, which only others can explain; else 0.
     * `value` is then 1.500, with a scale of 3. */
    char doubtful_mark;
};

/* An empty cell, and words such as N/A, are unknown. */
int cell_number_parse(struct span text, struct cell_number *out,
                      struct error *err);

/* Whether it is a number, and not unknown. */
bool cell_is_number(struct span text);
