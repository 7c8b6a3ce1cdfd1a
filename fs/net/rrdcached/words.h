/* words.h: the fields of a request, split and unescaped where they lie. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The rest of a line. The byte at `end` may be overwritten. */
struct words {
    char *at, *end;
};

struct word {
    char *text; /* with a NUL after it */
    size_t length;
};

/* False at the end of the line. Spaces part words, and a backslash stands for
 * the byte after it. */
bool words_next(struct words *words, struct word *out);

/* All that remain, as one allocation to free(); NULL without memory. */
const char **words_rest(struct words *words, size_t *count);

/* Whether the whole text is a decimal integer. */
bool word_integer(const char *text, int64_t *out);
