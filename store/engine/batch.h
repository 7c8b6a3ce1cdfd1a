/* batch.h: moving waiting rows into their files, a batch of metrics at a time.
 *
 *   1. Copy each metric's live image.
 *   2. Sync the journal. The kernel may write a page out at any moment, so
 *      no row may enter a file before the samples behind it are safe.
 *   3. Write the rows and the spare head. Sync.
 *   4. Write the head proper. Sync.
 *
 * Until step 4 the head proper has the earlier state, from which replay makes
 * the same rows again.
 *
 * Metrics go in the order of their ids, so the neighbours in a pack come
 * together: a *run* of small ones is read and written in one piece. */
#pragma once

#include "store/engine/metric.h"

enum {
    BATCH_METRICS = 8192,
    BATCH_BYTES = 16 * MIB,
    RUN_METRICS = 64,
    RUN_CELL_BYTES = FILE_ALIGNMENT, /* a larger cell has clean blocks */
};

struct saving {
    struct metric *metric; /* pinned */
    struct head head;
    struct image *image;
    bool failed;
};

struct batch {
    struct store *store;
    enum io_access access;
    struct error failure; /* the first, on a metric that is to be tried again */
    size_t count, bytes, files;
    uint8_t run[RUN_METRICS * RUN_CELL_BYTES];
    struct saving savings[BATCH_METRICS];
};

/* Pinned, a metric stays in its pack. */
static inline bool share_a_file(const struct metric *a, const struct metric *b)
{
    return a->roster && a->roster == b->roster;
}

/* The metric is to be tried again, or after too many tries given up. */
void batch_note_failure(struct batch *batch, struct metric *metric,
                        struct error *err);

/* Unlocked. Steps 2 to 4. Fails only when a sync does, and the store with it.
 */
int batch_write(struct batch *batch, struct error *err);
