/* value.h: one reading, kept the way it was written.
 *
 * Most readings are short decimals or 64-bit counters, and a double holds
 * neither exactly. So "-1.50" is kept as its digits (150), scale (2) and sign,
 * and only what does not fit that form is kept as a double. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "store/base/usec.h"

enum value_kind {
    VALUE_UNKNOWN, /* so a zeroed value is unknown */
    VALUE_DECIMAL, /* digits / 10^scale; if scale > 0, then digits < 2^53 */
    VALUE_REAL,    /* any double but NaN */
};

enum {
    VALUE_MAX_SCALE = 22, /* 10^22 is the last power that is an exact double */
    VALUE_TEXT_MAX = 32,
};

struct value {
    union {
        uint64_t digits;
        double real;
    };
    uint8_t kind;
    uint8_t scale;
    bool negative;
};

/* A source's name inside a line of text. */
struct source_name {
    const char *text;
    size_t length;
};

/* Without names: one value for each source that is not computed, in order.
 * With names: one for each value, and the other sources are unknown. */
struct sample {
    usec time;
    uint32_t count;
    const struct value *values;
    const struct source_name *names;
};

/* Correctly rounded; NaN for unknown. */
double value_to_double(struct value value);

/* Unknown for NaN; a decimal for a whole number below 2^53; else a real. */
struct value value_of_double(double x);

/* The same number, however it was spelt; or both unknown. */
bool value_equal(struct value a, struct value b);

/* Writes at most VALUE_TEXT_MAX bytes, "U" for unknown, and returns the end. */
char *value_format(char *at, struct value value);
