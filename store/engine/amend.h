/* amend.h: old samples, corrections and late events. */
#pragma once

#include "store/engine/live.h"

enum {
    AMEND_AGAIN = 1 /* nothing was done, and the node has changed */
};

/* store_append(), for a checked sample that is SAMPLE_OLD. The metric is
 * loaded, and not being rewritten. Drops the lock. */
int amend_metric(struct store *store, struct node *node,
                 const struct sample *sample, const struct value *inputs,
                 usec now, struct sample_outcome *outcome, struct error *err);

/* Applies the rest of a RECORD_AMENDMENT, from after its time on. */
int amend_redo(struct store *store, struct metric *metric, struct cursor *in,
               usec now, struct error *err);
