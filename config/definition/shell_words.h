/* shell_words.h: text split as a shell would split it, with nothing expanded.
 * Private to config/. */
#pragma once

#include <stdbool.h>

#include "store/base/buf.h"

struct shell_words {
    const char *at, *end;
    unsigned line; /* the number of the one that `at` is in */
};

/* Moves to the start of the next word. False if there is none. */
bool shell_words_find(struct shell_words *in);

/* Adds the word and a NUL. It may end at a backslash, or go on after one. */
void shell_words_take(struct shell_words *in, struct buf *out);
