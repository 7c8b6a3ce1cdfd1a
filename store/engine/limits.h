/* limits.h: how far the store, and each user's part of it, may grow. */
#pragma once

#include "store/engine/metric.h"

/* Works out the limits on waiting rows and the journal, which follow the
 * settings and the number of metrics. */
void limits_refresh(struct store *store);

/* EDQUOT if the node may not get a metric of that shape. */
int limits_admit(const struct store *store, const struct node *node,
                 const struct shape *shape, struct error *err);

/* Each change of a node lies between these two, which keep the counts. `whole`
 * includes all beneath it. */
void limits_uncount(struct store *store, const struct node *node, bool whole);
void limits_count(struct store *store, const struct node *node, bool whole);

/* The node has become a metric. Reports a burst of them, once. */
void limits_note_new(struct store *store, const struct node *node);
