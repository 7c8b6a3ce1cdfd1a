/* mount.h: the state of a mounted filesystem.
 *
 * One thread, the *loop*, reads every request and owns all that is here, so
 * none of it has a lock. It answers what is quick by itself. What may wait for
 * the disk or take long becomes a *job* for a pool of workers (pool.h), and a
 * request that must wait for a job is parked and read again later (barrier.h).
 */
#pragma once

#include <stdlib.h>

#include "fs/core/service.h"
#include "fs/mount/barrier.h"
#include "fs/mount/handle.h"
#include "fs/mount/inode.h"
#include "fs/mount/operations/remove.h"
#include "fs/mount/read/cache.h"
#include "fs/mount/read/follow.h"
#include "fs/mount/retry.h"
#include "fs/mount/scratch/scratch.h"
#include "store/base/pool.h"

#define CONTROL_NAME ".rrdfs"
#define TRASH_NAME "trash"

struct mount {
    struct service *service;
    struct store *store;
    const struct config *config; /* in force; a reference */
    struct fuse_session *session;
    struct fuse_buf request; /* the newest */
    struct ownership owner;  /* of .rrdfs: the daemon's user */
    usec started;
    usec crowded_until; /* the loop does not linger before then */
    bool answering;     /* the kernel's first request has had its reply */
    bool stopping;

    struct mailbox mailbox;
    struct pool renderers;
    struct pool writers;  /* so that no reader holds up a write */
    struct pool notifier; /* may wait for the kernel, which may wait for us */

    struct inodes inodes;
    struct order order;
    struct cache cache;
    struct retries retries;
    struct handles handles;
    struct followers followers;
    struct scratches scratches;
    struct removals removals;
    bool backing_up;
};

static inline struct mount *mount_of(fuse_req_t req)
{
    return fuse_req_userdata(req);
}

static inline struct node_stat mount_stat(const struct mount *mount,
                                          const struct node *node)
{
    struct node_stat stat;

    store_stat(mount->store, node, &stat);
    return stat;
}

static inline struct node *mount_child(const struct mount *mount,
                                       const struct node *directory,
                                       const char *name)
{
    return store_child(mount->store, directory, name, strlen(name));
}

static inline struct mount *job_mount(const struct job *job)
{
    return job->owner;
}

/* Whether each write is synced before it returns. */
static inline bool mount_syncs_always(const struct mount *mount)
{
    return mount->config->store.sync == 0;
}

/* The clock of all deadlines. */
static inline usec mount_uptime(void)
{
    return usec_of_clock(CLOCK_MONOTONIC);
}
