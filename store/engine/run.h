/* run.h: many samples at one stroke, for a writer that has them at hand. */
#pragma once

#include "store/store.h"

struct addressed {
    struct node *node;
    const struct sample *sample;
};

/* store_try_append() of each in turn, under one hold of the lock. Returns how
 * many it took. It stops before one that fails, and after one whose *outcome
 * has a warning. */
size_t store_append_run(struct store *store, const struct addressed *run,
                        size_t count, usec now, struct sample_outcome *outcome);
