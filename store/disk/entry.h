/* entry.h: all that a store knows of a directory or a metric, but for its
 * samples. The table of names is a run of entries, and so is each record of the
 * journal that changes one. A later entry counts instead of an earlier. */
#pragma once

#include "store/base/ownership.h"
#include "store/disk/format.h"

enum {
    ROOT_ID = 1,
    TRASH_ID = 2,
};

/* Its place is its parent's id, so moving a tree changes one entry, and no name
 * that a user chose ever reaches the disk's own namespace. */
struct directory_entry {
    uint64_t id;
    bool is_gone; /* and then nothing more is said */
    uint64_t parent;
    uint64_t metric; /* 0: it is plain */
    struct ownership owner;
    usec modified;
    struct span name;
};

/* A metric's base: see tail.h. */
struct base {
    uint64_t file;   /* 0: it has none */
    uint64_t folded; /* samples; the tail begins with the one of this number */
    usec until;      /* its last update; at first, the metric's start */
    bool floating;   /* the first sample is still to set that */
    bool thin;       /* its file takes blocks only as it fills */
    bool written;    /* or else it is a new state, with no rows and samples */

    /* The rest is zero until it is written. */
    uint8_t pair;         /* of heads, which has its state */
    uint32_t disk_kib;    /* that its file takes */
    usec kept_since;      /* rows that ended by then were never written */
    usec origin;          /* of the exact samples, as in an image */
    uint64_t samples_end; /* in their lane */
};

/* A *shape* is a definition in its disk form, without labels. */
struct metric_entry {
    uint64_t id;
    uint64_t taken;   /* samples, ever */
    uint64_t earlier; /* that it replaced: see store_read_rewound() */
    usec changed;     /* by the clock */
    bool rates_lag;   /* those of the gist, since a late sample */
    struct base base;
    struct span shape, labels, gist;
    struct span base_shape; /* which lacks the sources that came later */
};

enum {
    /* Of a metric's entry, without its four spans. */
    METRIC_ENTRY_MOST = 128,
    SHAPES_RECALLED = 16,
};

/* A run of entries, which names each shape only once. Zeroed, it is empty. */
struct entries {
    struct buf bytes;
    size_t shape_count;
    struct {
        size_t offset, length;
    } shapes[SHAPES_RECALLED];
};

void entries_put_directory(struct entries *entries,
                           const struct directory_entry *entry);
void entries_put_metric(struct entries *entries,
                        const struct metric_entry *entry);

void entries_put_postings(struct entries *entries, uint64_t metric,
                          struct span run);

static inline void entries_free(struct entries *entries)
{
    buf_free(&entries->bytes);
}

/* The spans that these are given point into the bytes. Each may be NULL. */
struct entry_reader {
    void (*directory)(void *context, const struct directory_entry *entry);
    void (*metric)(void *context, const struct metric_entry *entry);
    void *context;
    void (*postings)(void *context, uint64_t metric, struct span run);
};

/* Ends at the first byte that begins no entry. */
void entries_read(struct cursor in, const struct entry_reader *reader);
