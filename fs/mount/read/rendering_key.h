/* rendering_key.h: which rendering a lookup asks for. Its key says which file,
 * and for whom; its version holds all else that the content depends on. */
#pragma once

#include "fs/mount/inode.h"

struct version {
    uint64_t generation;
    uint64_t names; /* for what depends on paths and rights */
    int64_t second; /* for what depends on the clock */
};

static inline bool version_equal(const struct version *a,
                                 const struct version *b)
{
    return a->generation == b->generation && a->names == b->names &&
           a->second == b->second;
}

struct wish {
    struct inode_key key;
    struct buf key_name;
    struct credentials *who; /* for a personal file */
    struct query query;
    usec now;
    struct version version;
    usec modified;
};

/* Fills in a zeroed wish, which is to be freed after a failure too. */
int wish_make(fuse_req_t req, struct node *node, const struct file *file,
              const char *name, struct wish *wish, struct error *err);

/* Fits AUTO(). */
void wish_free(struct wish *wish);
