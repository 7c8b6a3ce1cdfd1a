/* argument.h: the "DS:..." and "RRA:..." words of `rrdtool create`. Private to
 * config/. */
#pragma once

#include "config/definition/draft.h"

struct argument {
    const char *text;
    unsigned line;
    bool open; /* it reaches the end of the text, and more could add to it */
};

bool argument_is_source(const char *text);
bool argument_is_archive(const char *text);

void argument_add_source(struct draft *draft, const struct argument *word);

/* The definition's step is set. */
void argument_add_archive(struct draft *draft, const struct argument *word);
