#include "fs/mount/read/view_queue.h"

enum {
    VIEW_WORKERS = 8,
    WORKERS_PER_USER = VIEW_WORKERS / 2,
};

void view_queue_init(struct mount *mount)
{
    pool_init(&mount->views.pool, "view", VIEW_WORKERS, &mount->mailbox);
    TAILQ_INIT(&mount->views.waiting);
    TAILQ_INIT(&mount->views.started);
}

static bool has_share_left(const struct mount *mount, uint32_t uid)
{
    const struct view_job *job;
    unsigned count = 0;

    TAILQ_FOREACH(job, &mount->views.started, link)
    count += job->uid == uid;
    return count < WORKERS_PER_USER;
}

usec view_queue_advance(struct mount *mount, usec now)
{
    struct view_job *next = TAILQ_FIRST(&mount->views.waiting);
    usec soonest = 0;

    while (next) {
        struct view_job *job = next;

        next = TAILQ_NEXT(job, link);
        if (job->stop || (job->due <= now && !mount->views.paused &&
                          has_share_left(mount, job->uid))) {
            TAILQ_REMOVE(&mount->views.waiting, job, link);
            TAILQ_INSERT_TAIL(&mount->views.started, job, link);
            pool_add(&mount->views.pool, &job->job);
        } else if (job->due > now && (!soonest || job->due < soonest)) {
            soonest = job->due;
        }
    }
    return soonest;
}

void view_queue_add(struct mount *mount, struct view_job *job)
{
    job->stop = mount->stopping;
    TAILQ_INSERT_TAIL(&mount->views.waiting, job, link);
    view_queue_advance(mount, mount_uptime());
}

void view_queue_remove(struct mount *mount, struct view_job *job)
{
    TAILQ_REMOVE(&mount->views.started, job, link);
    view_queue_advance(mount, mount_uptime());
}

void view_queue_stop(struct mount *mount, struct view_job *job)
{
    job->stop = true;
    view_queue_advance(mount, mount_uptime());
}

static void mark(struct view_job *job, uint64_t request)
{
    for (; job; job = TAILQ_NEXT(job, link))
        if (request == 0 || job->asked_by == request)
            job->stop = true;
}

void view_queue_interrupt(struct mount *mount, uint64_t request)
{
    mark(TAILQ_FIRST(&mount->views.started), request);
    mark(TAILQ_FIRST(&mount->views.waiting), request);
    view_queue_advance(mount, mount_uptime());
}
