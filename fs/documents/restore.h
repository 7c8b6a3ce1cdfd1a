/* restore.h: an imported image takes the place of whatever was there.
 *
 * No file holds all of a metric, and `rsync` or `cp` brings a metric's files in
 * any order. So an import keeps what its format cannot say: the labels, unit,
 * mode, budget for samples and long names; and, where it is otherwise defined
 * alike, `auto` heartbeats and the digits that a dump rounds off. An import
 * that says nothing new changes nothing. A metric of events comes whole, and
 * keeps nothing. */
#pragma once

#include "store/store.h"

/* Refuses to turn events into anything else. `old` may be NULL. */
int restore_check(const struct definition *old, const struct definition *new,
                  struct error *err);

/* Takes over *image, or leaves it to the caller to free. `rounded` says that
 * its numbers are a dump's. Slow. */
int restore_metric(struct store *store, struct node *node, struct image **image,
                   bool rounded, struct error *err);
