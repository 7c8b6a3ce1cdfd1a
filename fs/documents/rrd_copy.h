/* rrd_copy.h: one writer's copy of a metric's RRD file, made a block at a time.
 *
 * rrdtool maps the whole file, but an update touches only the head and one row
 * of each archive. So only the blocks that are asked for get rendered, and the
 * cost does not grow with the file. Each is kept as it was *served*, and as it
 * has been *written* since. */
#pragma once

#include "store/store.h"

enum {
    RRD_BLOCK = 4096
};

struct rrd_copy {
    struct image *base; /* the definition and state that it shows; no rows */
    size_t size;
    uint8_t *served, *written; /* zeros, where a block is not filled */
    bool *filled;              /* for each block */
};

/* Fills the blocks that hold those bytes, as far as the file reaches. The first
 * call, on a zeroed copy, takes the base. Slow. */
int rrd_copy_fill(struct rrd_copy *copy, struct store *store, struct node *node,
                  uint64_t offset, uint64_t size, struct error *err);

/* How many of the cells of rows differ from what was served. */
size_t rrd_copy_changed_cells(const struct rrd_copy *copy);

/* Whether every cell has the same place in the files of both. */
bool rrd_copy_same_layout(const struct definition *a,
                          const struct definition *b);

void rrd_copy_free(struct rrd_copy *copy);
