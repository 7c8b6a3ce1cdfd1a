/* pool.h: threads that take slow work off the event loop, and hand it back. */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <sys/queue.h>

#include "store/base/error.h"

enum {
    POOL_MAX_THREADS = 4
};

struct errand {
    STAILQ_ENTRY(errand) link;
};

STAILQ_HEAD(errands, errand);

struct pool_plan {
    unsigned threads;
    bool in_groups; /* `work` gets all the errands that wait, not just one */
    void (*work)(struct errands *errands);
    int bell; /* an eventfd, written when there are errands to collect */
};

struct pool;

/* NULL if there is no memory or no thread to be had. */
struct pool *pool_start(const struct pool_plan *plan);

void pool_submit(struct pool *pool, struct errand *errand);

/* Moves the finished errands to the end of `out`. */
void pool_collect(struct pool *pool, struct errands *out);

/* Waits for the work in hand, and forgets the rest. Takes NULL. */
void pool_stop(struct pool *pool);

/* As pthread_create(), but the thread takes no signal from outside. */
int pool_spawn(pthread_t *thread, void *(*run)(void *), void *argument);
