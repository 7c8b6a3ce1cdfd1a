/* retry.h: what a thread is about to open.
 *
 * LOOKUP does not say what it is for, and OPEN cannot change the inode. But if
 * OPEN fails with ESTALE, the kernel looks the name up again, once, from the
 * same thread and unseen by the program. A *retry* remembers that thread, so
 * that its second try cannot fail:
 *
 * - A writer gets a *draft*, an inode of its own. The kernel changes an inode's
 *   size and pages on O_TRUNC and on writes, which no reader may see.
 * - A reader whose rendering was evicted has the next one held for it. */
#pragma once

#include <sys/queue.h>

#include "fs/mount/cache.h"

struct retry;

struct retries {
    TAILQ_HEAD(, retry) waiting; /* at most one for each thread */
};

struct draft {
    struct inode inode;
    uint64_t size;
};

static inline struct draft *draft_of(const struct inode *inode)
{
    return CONTAINER_OF(inode, struct draft, inode);
}

/* Held; NULL without memory. */
struct inode *draft_new(struct mount *mount, struct node *node,
                        const struct file *file, const char *name);

/* Fails an OPEN of `inode` with ESTALE. */
void retry_open(fuse_req_t req, const struct inode *inode, bool writing);

/* Whether the thread's lookup of that file is for writing. */
bool retry_wants_draft(fuse_req_t req, const struct node *node,
                       const struct file *file);

/* After a lookup: holds the rendering if it might not last until the open. */
void retry_reserve(fuse_req_t req, struct rendering *rendering);

/* The thread has opened a file. */
void retry_done(fuse_req_t req);

/* Drops those that are overdue at `now`. Returns when the next will be, or 0.
 */
usec retries_expire(struct mount *mount, usec now);
