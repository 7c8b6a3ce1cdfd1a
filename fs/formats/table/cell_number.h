/* cell_number.h: a number as a spreadsheet of any country saves it. */
#pragma once

#include "store/base/span.h"
#include "store/base/value.h"

struct cell_number {
    struct value value;
    struct span unit; /* what follows the digits, as in "11.5 °C" */

    /* '.' or ',' if its spelling shows that to be the decimal mark; else 0. */
    char decimal_mark;

    /* The mark in a number like 1,500, which only others can explain; else 0.
     * `value` is then 1.500, with a scale of 3. */
    char doubtful_mark;
};

/* An empty cell, and words such as N/A, are taken as unknown. */
bool cell_number_parse(struct span text, struct cell_number *out);
