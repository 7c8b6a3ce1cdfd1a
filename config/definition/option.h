/* option.h: the options of RRDtool's commands, cut as its getopt cuts them. */
#pragma once

#include <stdbool.h>

struct command_option {
    const char *name; /* "--step"; NULL ends a list */
    char letter;
    bool is_flag; /* it takes no value */
    unsigned tag; /* for the owner of the list */
};

/* Which of `options` the word is, or NULL. *value is the rest of "--step=10" or
 * "-s10", and otherwise `next`: the following word, or NULL after the last. A
 * flag's value is "". */
const struct command_option *option_cut(const struct command_option *options,
                                        const char *word, const char *next,
                                        const char **value);
