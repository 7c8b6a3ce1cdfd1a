/* rendering_key.h: which rendering a lookup asks for: of which file, for whom,
 * and in which version. */
#pragma once

#include "fs/files/content.h"
#include "fs/mount/inode.h"

struct rendering_key {
    struct inode_key inode;
    struct buf name;
    struct credentials *who; /* for a personal file */
    struct query query;
    usec now;
    struct version version;
};

/* Fills in a zeroed key, which is to be freed after a failure too. */
int rendering_key_make(fuse_req_t req, struct node *node,
                       const struct virtual_file *file, const char *name,
                       struct rendering_key *key, struct error *err);

/* Fits AUTO(). */
void rendering_key_free(struct rendering_key *key);
