/* decimal.h: numbers to text, correctly rounded, in no locale.
 *
 * Each writes at most DECIMAL_MAX bytes, adds no NUL, and returns the end. */
#pragma once

#include <stdint.h>

enum {
    DECIMAL_MAX = 32
};

char *decimal_unsigned(char *at, uint64_t n);
char *decimal_signed(char *at, int64_t n);

/* The shortest text that reads back as x: "0.42", "1200", "1e+300"; or "nan",
 * "inf" or "-inf". */
char *decimal_shortest(char *at, double x);

/* What printf's "%.10e" gives for a finite x. */
char *decimal_scientific(char *at, double x);
