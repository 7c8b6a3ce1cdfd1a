/* follow.h: the open `follow` files. Samples reach them from any thread. */
#pragma once

#include <sys/queue.h>

#include "store/base/pool.h"

struct mount;
#include "fs/mount/inode.h"

struct follower;

enum {
    FOLLOWER_BUCKETS = 256
};

struct followers {
    atomic_uint count;
    pthread_mutex_t lock; /* over the rest, and the followers' lines */
    LIST_HEAD(, follower) by_metric[FOLLOWER_BUCKETS];
    LIST_HEAD(, follower) stirred; /* those that the loop is to look at */
    struct job wake;
    bool woken; /* `wake` is in the mailbox */
};

void followers_init(struct mount *mount);
void followers_destroy(struct mount *mount);

/* For store_options.observe. */
void followers_observe(struct mount *mount, const struct store_event *event);

/* Gives the followers of a metric, or with NULL of all, the end of the file. */
void followers_end(struct mount *mount, const struct node *node);

int follower_open(struct mount *mount, struct inode *inode,
                  struct fuse_file_info *info, struct error *err);
