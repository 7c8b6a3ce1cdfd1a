/* reply.h: the ways in which a request ends. */
#pragma once

#include "fs/mount/inode.h"

/* Replies with the inode, and gives up the caller's hold. NULL is ENOMEM. */
void reply_entry(fuse_req_t req, struct inode *inode);

void reply_attributes(fuse_req_t req, const struct inode *inode);

/* Puts the cause in the `errors` of `node`, and fails the request. A file over
 * a whole tree may name any metric there, so its causes are personal. */
void reply_refusal(fuse_req_t req, struct node *node, const char *name,
                   const struct error *err);

enum reply_kind {
    REPLY_DONE,
    REPLY_ENTRY,
    REPLY_ATTRIBUTES,
};

/* For a change to the store that has succeeded: with `sync: always`, replies
 * only when it is on disk. Gives up the hold on `inode`, which is NULL for
 * REPLY_DONE. */
void reply_settled(fuse_req_t req, enum reply_kind kind, struct inode *inode);

/* Replies when all changes so far are on disk. */
void reply_synced(fuse_req_t req);

/* A wait for all changes so far to be on disk. */
struct syncing {
    struct job job;
    int result;
};

/* One sync serves all that wait when it begins. */
void syncing_start(struct mount *mount, struct syncing *syncing,
                   void (*finish)(struct job *job));
