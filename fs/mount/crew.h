/* crew.h: threads that do slow work for the loop, and hand it back. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/queue.h>

#include "store/base/error.h"

struct mount;

/* Part of a larger struct, which the loop leaves alone until finish(). */
struct job {
    STAILQ_ENTRY(job) link;
    struct mount *mount;
    void (*run)(struct job *job);    /* on a worker */
    void (*finish)(struct job *job); /* then on the loop; may free it */
};

STAILQ_HEAD(job_queue, job);

/* Where jobs come back. */
struct mailbox {
    pthread_mutex_t lock;
    struct job_queue jobs;
    atomic_bool full;
    int event_fd; /* readable after a post */
};

int mailbox_init(struct mailbox *mailbox, struct error *err);
void mailbox_destroy(struct mailbox *mailbox);

/* From any thread: has the loop call job->finish(). */
void mailbox_post(struct mailbox *mailbox, struct job *job);

/* The oldest job that has come back, or NULL. Cheap if there is none. */
struct job *mailbox_take(struct mailbox *mailbox);

enum {
    CREW_MAX = 8
};

struct crew {
    pthread_mutex_t lock;
    pthread_cond_t work;
    struct job_queue jobs;
    struct mailbox *mailbox;
    pthread_t threads[CREW_MAX];
    unsigned size;
    unsigned busy; /* jobs that are not yet back in the mailbox */
    bool stopping;
};

/* After a failure too, the crew is to be stopped. */
int crew_start(struct crew *crew, const char *name, unsigned size,
               struct mailbox *mailbox, struct error *err);
void crew_add(struct crew *crew, struct job *job);
bool crew_is_idle(struct crew *crew);

/* Runs what is queued first. Takes a zeroed crew. */
void crew_stop(struct crew *crew);
