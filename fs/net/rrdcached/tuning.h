/* tuning.h: the command line of `rrdtool tune`, applied to a definition. */
#pragma once

#include "store/series/definition.h"

struct tuning {
    struct definition *definition; /* the result, sealed */
    int origins[MAX_SOURCES];      /* as rewrite_redefine() takes them */
    bool reset[MAX_SOURCES];       /* by old index: forget its forecast */
    bool dropped[MAX_ARCHIVES];    /* by old index */
};

/* `words` follow the word "tune". The first that is no option is the file's
 * name, and is passed over. *out starts zeroed, and is freed either way. */
int tuning_plan(const struct definition *old, const char *const *words,
                size_t count, struct tuning *out, struct error *err);

void tuning_free(struct tuning *tuning); /* fits AUTO() */
