/* crew.h: threads that take slow work off the event loop, and hand it back. */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <sys/queue.h>

#include "store/base/error.h"

enum {
    CREW_MAX_THREADS = 4
};

struct job {
    STAILQ_ENTRY(job) link;
};

STAILQ_HEAD(jobs, job);

struct crew_plan {
    unsigned threads;
    bool in_groups; /* `work` gets all the jobs that wait, not just one */
    void (*work)(struct jobs *jobs);
    int bell; /* an eventfd, written when there are jobs to collect */
};

struct crew;

/* NULL if there is no memory or no thread to be had. */
struct crew *crew_start(const struct crew_plan *plan);

void crew_submit(struct crew *crew, struct job *job);

/* Moves the finished jobs to the end of `out`. */
void crew_collect(struct crew *crew, struct jobs *out);

/* Waits for the work in hand, and forgets the rest. Takes NULL. */
void crew_stop(struct crew *crew);

/* As pthread_create(), but the thread takes no signal from outside. */
int crew_spawn(pthread_t *thread, void *(*run)(void *), void *argument);
