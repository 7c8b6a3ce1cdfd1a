#include "fs/net/rrdcached/pool.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/eventfd.h>

struct pool {
    struct pool_plan plan;
    pthread_t threads[POOL_MAX_THREADS];
    unsigned started;

    pthread_mutex_t lock;
    pthread_cond_t wanted;
    struct errands waiting, finished;
    bool stopping;
};

int pool_spawn(pthread_t *thread, void *(*run)(void *), void *argument)
{
    sigset_t blocked, before;

    /* A fault in a mapped file must still reach the store's handler. */
    sigfillset(&blocked);
    sigdelset(&blocked, SIGBUS);
    sigdelset(&blocked, SIGSEGV);
    pthread_sigmask(SIG_BLOCK, &blocked, &before);

    const int result = pthread_create(thread, NULL, run, argument);

    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (result == 0)
        pthread_setname_np(*thread, "rrdcached");
    return result;
}

static void take(struct pool *pool, struct errands *errands)
{
    if (pool->plan.in_groups) {
        STAILQ_CONCAT(errands, &pool->waiting);
        return;
    }

    struct errand *errand = STAILQ_FIRST(&pool->waiting);

    STAILQ_REMOVE_HEAD(&pool->waiting, link);
    STAILQ_INSERT_TAIL(errands, errand, link);
}

static void *serve(void *argument)
{
    struct pool *pool = argument;
    struct errands errands = STAILQ_HEAD_INITIALIZER(errands);

    pthread_mutex_lock(&pool->lock);
    while (!pool->stopping) {
        if (STAILQ_EMPTY(&pool->waiting)) {
            pthread_cond_wait(&pool->wanted, &pool->lock);
            continue;
        }
        take(pool, &errands);
        pthread_mutex_unlock(&pool->lock);
        pool->plan.work(&errands);
        pthread_mutex_lock(&pool->lock);
        STAILQ_CONCAT(&pool->finished, &errands);
        eventfd_write(pool->plan.bell, 1);
    }
    pthread_mutex_unlock(&pool->lock);
    return NULL;
}

struct pool *pool_start(const struct pool_plan *plan)
{
    struct pool *pool = calloc(1, sizeof *pool);

    if (!pool)
        return NULL;
    pool->plan = *plan;
    pthread_mutex_init(&pool->lock, NULL);
    pthread_cond_init(&pool->wanted, NULL);
    STAILQ_INIT(&pool->waiting);
    STAILQ_INIT(&pool->finished);
    for (; pool->started < plan->threads; pool->started++)
        if (pool_spawn(&pool->threads[pool->started], serve, pool) != 0) {
            pool_stop(pool);
            return NULL;
        }
    return pool;
}

void pool_submit(struct pool *pool, struct errand *errand)
{
    pthread_mutex_lock(&pool->lock);
    STAILQ_INSERT_TAIL(&pool->waiting, errand, link);
    pthread_mutex_unlock(&pool->lock);
    pthread_cond_signal(&pool->wanted);
}

void pool_collect(struct pool *pool, struct errands *out)
{
    pthread_mutex_lock(&pool->lock);
    STAILQ_CONCAT(out, &pool->finished);
    pthread_mutex_unlock(&pool->lock);
}

void pool_stop(struct pool *pool)
{
    if (!pool)
        return;
    pthread_mutex_lock(&pool->lock);
    pool->stopping = true;
    pthread_cond_broadcast(&pool->wanted);
    pthread_mutex_unlock(&pool->lock);
    for (unsigned i = 0; i < pool->started; i++)
        pthread_join(pool->threads[i], NULL);
    pthread_cond_destroy(&pool->wanted);
    pthread_mutex_destroy(&pool->lock);
    free(pool);
}
