/* content.h: a metric at one instant, and the image that its base and its tail
 * make. Readers and checkpoints get theirs here, with the lock dropped. */
#pragma once

#include "store/engine/metric.h"

struct content {
    struct store *store;
    struct metric *metric;
    struct metric_entry entry;
    struct shape *shape;
    struct state *gist;
    GPtrArray *segments;
    enum io_access access;
    struct tail tail; /* until content_gather(), only what was in memory */

    struct damage_log damage;
    struct tail later; /* what a fold leaves of it */

    bool has_holes;            /* damage has taken a part of the tail */
    struct tail_survey survey; /* set by content_fold(), before it selects */
    bool was_whole;            /* it had to read all of the base */
    uint64_t file_bytes;       /* that it has read, about */
};

/* Makes the content that of now, and gathers its tail. It returns unlocked, and
 * even after a failure keeps the base as it is until content_end(), which takes
 * the lock again. */
int content_begin(struct store *store, struct metric *metric,
                  struct content *out, struct error *err);
void content_end(struct content *content);

/* Locked. The metric in the trash that it replaced after a leap; or NULL. */
struct metric *content_earlier(const struct content *content);

/* Completes the tail. `readers` are one for each segment, or NULL. */
int content_gather(struct content *content, struct segment_reader *readers,
                   struct error *err);

/* Of the gathered tail: see tail_count_ripe(). */
size_t content_count_ripe(const struct content *content, usec patience);

/* Folds what the tail has by now into the base. */
int content_fold(struct content *content, store_select_fn *select,
                 void *context, struct image **out, struct error *err);

/* read.c. All of those for store_read(); drops the lock. Damage is an error,
 * unless there is a `damaged` to be set. */
int metric_read(struct store *store, struct metric *metric,
                store_select_fn *select, void *context, bool *damaged,
                struct image **out, struct error *err);

/* A reader that has folded so many samples has paid for a fold. */
enum {
    REFOLDED_ENOUGH = 16384
};
