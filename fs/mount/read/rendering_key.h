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

struct rendering_key {
    struct inode_key inode;
    struct buf name;
    struct credentials *who; /* for a personal file */
    struct query query;
    usec now;
    struct version version;
    usec modified;
};

/* Fills in a zeroed key, which is to be freed after a failure too. */
int rendering_key_make(fuse_req_t req, struct node *node,
                       const struct virtual_file *file, const char *name,
                       struct rendering_key *key, struct error *err);

/* Fits AUTO(). */
void rendering_key_free(struct rendering_key *key);
