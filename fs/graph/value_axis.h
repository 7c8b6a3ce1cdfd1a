/* value_axis.h: the value axis: round ticks, and numbers with SI prefixes. */
#pragma once

#include <stdint.h>

enum {
    NUMBER_TEXT_MAX = 40
};

/* Tick i stands for (first + i) * step * power. The power of ten is kept
 * apart so that nothing overflows, even between -DBL_MAX and DBL_MAX. */
struct value_axis {
    int64_t first;
    double step, power;
    int intervals; /* there is one tick more */
    int exponent;  /* of `power`; a multiple of 3 */
    int decimals;  /* in a tick's label */
    int digits;    /* that it takes to tell two values on it apart */
};

/* The finest scale that holds low to high in at most `most` intervals, or in
 * two. Both are finite; low > high says that there are no values. */
struct value_axis value_axis_fit(double low, double high, int most);

/* Where a value lies, in intervals from the first tick. */
double value_axis_place(const struct value_axis *scale, double value);

void value_axis_label(const struct value_axis *scale, int tick,
                      char text[NUMBER_TEXT_MAX]);

/* Any double to `digits` significant digits: "0.42", "12.5 k", "∞". */
void value_axis_number(double value, int digits, char text[NUMBER_TEXT_MAX]);
