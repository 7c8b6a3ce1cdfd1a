/* view_queue.h: the runs of SQL, which may take until view_timeout. They have
 * workers of their own, of which one user gets half at most, so that they hold
 * up neither other files nor other users. */
#pragma once

#include "fs/mount/mount.h"

struct view_job {
    struct job job;
    TAILQ_ENTRY(view_job) link;
    uint32_t uid;
    usec due;          /* it does not start before this uptime */
    uint64_t asked_by; /* the parked request that it is for, or 0 */
    atomic_bool stop;  /* for render_request.stop */
};

void view_queue_init(struct mount *mount);

/* The job's finish() must call view_queue_remove(). */
void view_queue_add(struct mount *mount, struct view_job *job);
void view_queue_remove(struct mount *mount, struct view_job *job);

/* Has the job end soon. It still runs, and finishes. */
void view_queue_stop(struct mount *mount, struct view_job *job);

/* The same for the job of a parked request, or with 0 for all. */
void view_queue_interrupt(struct mount *mount, uint64_t request);

/* Starts those that may. Returns when the next is due, or 0. */
usec view_queue_advance(struct mount *mount, usec now);
