/* blueprint_apply.h: a new definition for a metric, which keeps its history.
 *
 * A new source continues the old one that its `was` names, or else the one of
 * its own name, or else the one that has its name as RRD files shorten it. */
#pragma once

#include "config/definition/blueprint.h"
#include "store/store.h"

/* Whether the blueprint would change a metric defined by `old`, whatever its
 * `start`: 1 or 0. EINVAL if a `was` names no source. */
int blueprint_changes(const struct definition *old,
                      const struct blueprint *blueprint, struct error *err);

/* At one stroke; if anything known is dropped, the earlier metric goes to the
 * trash. blueprint->was may be NULL. blueprint->start counts only while the
 * metric has no history. Slow. */
int blueprint_apply(struct store *store, struct node *node,
                    const struct blueprint *blueprint, struct error *err);
