#include "fs/rrdcached/crew.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/eventfd.h>

struct crew {
    struct crew_plan plan;
    pthread_t threads[CREW_MAX_THREADS];
    unsigned started;

    pthread_mutex_t lock;
    pthread_cond_t wanted;
    struct jobs waiting, finished;
    bool stopping;
};

int crew_spawn(pthread_t *thread, void *(*run)(void *), void *argument)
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

static void take(struct crew *crew, struct jobs *jobs)
{
    if (crew->plan.in_groups) {
        STAILQ_CONCAT(jobs, &crew->waiting);
        return;
    }

    struct job *job = STAILQ_FIRST(&crew->waiting);

    STAILQ_REMOVE_HEAD(&crew->waiting, link);
    STAILQ_INSERT_TAIL(jobs, job, link);
}

static void *serve(void *argument)
{
    struct crew *crew = argument;
    struct jobs jobs = STAILQ_HEAD_INITIALIZER(jobs);

    pthread_mutex_lock(&crew->lock);
    while (!crew->stopping) {
        if (STAILQ_EMPTY(&crew->waiting)) {
            pthread_cond_wait(&crew->wanted, &crew->lock);
            continue;
        }
        take(crew, &jobs);
        pthread_mutex_unlock(&crew->lock);
        crew->plan.work(&jobs);
        pthread_mutex_lock(&crew->lock);
        STAILQ_CONCAT(&crew->finished, &jobs);
        eventfd_write(crew->plan.bell, 1);
    }
    pthread_mutex_unlock(&crew->lock);
    return NULL;
}

struct crew *crew_start(const struct crew_plan *plan)
{
    struct crew *crew = calloc(1, sizeof *crew);

    if (!crew)
        return NULL;
    crew->plan = *plan;
    pthread_mutex_init(&crew->lock, NULL);
    pthread_cond_init(&crew->wanted, NULL);
    STAILQ_INIT(&crew->waiting);
    STAILQ_INIT(&crew->finished);
    for (; crew->started < plan->threads; crew->started++)
        if (crew_spawn(&crew->threads[crew->started], serve, crew) != 0) {
            crew_stop(crew);
            return NULL;
        }
    return crew;
}

void crew_submit(struct crew *crew, struct job *job)
{
    pthread_mutex_lock(&crew->lock);
    STAILQ_INSERT_TAIL(&crew->waiting, job, link);
    pthread_mutex_unlock(&crew->lock);
    pthread_cond_signal(&crew->wanted);
}

void crew_collect(struct crew *crew, struct jobs *out)
{
    pthread_mutex_lock(&crew->lock);
    STAILQ_CONCAT(out, &crew->finished);
    pthread_mutex_unlock(&crew->lock);
}

void crew_stop(struct crew *crew)
{
    if (!crew)
        return;
    pthread_mutex_lock(&crew->lock);
    crew->stopping = true;
    pthread_cond_broadcast(&crew->wanted);
    pthread_mutex_unlock(&crew->lock);
    for (unsigned i = 0; i < crew->started; i++)
        pthread_join(crew->threads[i], NULL);
    pthread_cond_destroy(&crew->wanted);
    pthread_mutex_destroy(&crew->lock);
    free(crew);
}
