/* limits.h: how far the store, and each user's part of it, may grow. */
#pragma once

#include "store/engine/metric.h"

/* Works out the limits on waiting rows and the journal, which follow the
 * settings and the number of metrics. */
void limits_refresh(struct store *store);

/* EDQUOT if a directory of that user may not have a metric of that layout in
 * the place of `earlier`, which may be NULL. */
int limits_admit(const struct store *store, uint32_t uid,
                 const struct metric *earlier, const struct layout *layout,
                 struct error *err);

/* Whether keep_free applies to that. Erasing must work on a full disk. */
bool limits_is_growth(const struct metric *earlier,
                      const struct layout *layout);

/* Each change of a node lies between these two, which keep the counts. `whole`
 * includes all beneath it. */
void limits_uncount(struct store *store, const struct node *node, bool whole);
void limits_count(struct store *store, const struct node *node, bool whole);

/* The node has become a metric. Reports a burst of them, once. */
void limits_note_new(struct store *store, const struct node *node);
