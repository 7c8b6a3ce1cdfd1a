/* follow.h: the open `follow` files. Samples reach them from any thread. */
#pragma once

#include "fs/mount/handle.h"

void followers_init(struct mount *mount);
void followers_destroy(struct mount *mount);

/* For store_options.observe. */
void followers_observe(struct mount *mount, const struct store_event *event);

/* Gives the followers of a metric, or with NULL of all, the end of the file. */
void followers_end(struct mount *mount, const struct node *node);

int follower_open(fuse_req_t req, struct inode *inode,
                  struct fuse_file_info *info, struct error *err);
