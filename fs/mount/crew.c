#include "fs/mount/crew.h"

#include <sys/eventfd.h>
#include <unistd.h>

int mailbox_init(struct mailbox *mailbox, struct error *err)
{
    pthread_mutex_init(&mailbox->lock, NULL);
    STAILQ_INIT(&mailbox->jobs);
    mailbox->event_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    return mailbox->event_fd < 0 ? error_system(err, errno, "eventfd") : 0;
}

void mailbox_destroy(struct mailbox *mailbox)
{
    if (mailbox->event_fd >= 0)
        close(mailbox->event_fd);
    pthread_mutex_destroy(&mailbox->lock);
}

void mailbox_post(struct mailbox *mailbox, struct job *job)
{
    pthread_mutex_lock(&mailbox->lock);
    STAILQ_INSERT_TAIL(&mailbox->jobs, job, link);

    const bool was_full = atomic_exchange(&mailbox->full, true);

    pthread_mutex_unlock(&mailbox->lock);
    if (!was_full)
        eventfd_write(mailbox->event_fd, 1);
}

struct job *mailbox_take(struct mailbox *mailbox)
{
    if (!atomic_load(&mailbox->full))
        return NULL;
    pthread_mutex_lock(&mailbox->lock);

    struct job *job = STAILQ_FIRST(&mailbox->jobs);

    STAILQ_REMOVE_HEAD(&mailbox->jobs, link);
    atomic_store(&mailbox->full, !STAILQ_EMPTY(&mailbox->jobs));
    pthread_mutex_unlock(&mailbox->lock);
    return job;
}

static void *work(void *context)
{
    struct crew *crew = context;

    pthread_mutex_lock(&crew->lock);
    while (!crew->stopping || !STAILQ_EMPTY(&crew->jobs)) {
        struct job *job = STAILQ_FIRST(&crew->jobs);

        if (!job) {
            pthread_cond_wait(&crew->work, &crew->lock);
            continue;
        }
        STAILQ_REMOVE_HEAD(&crew->jobs, link);
        pthread_mutex_unlock(&crew->lock);
        job->run(job);

        /* At one stroke, so that the loop that sees the job come back also
         * sees the crew idle. */
        pthread_mutex_lock(&crew->lock);
        crew->busy--;
        mailbox_post(crew->mailbox, job);
    }
    pthread_mutex_unlock(&crew->lock);
    return NULL;
}

int crew_start(struct crew *crew, const char *name, unsigned size,
               struct mailbox *mailbox, struct error *err)
{
    pthread_mutex_init(&crew->lock, NULL);
    pthread_cond_init(&crew->work, NULL);
    STAILQ_INIT(&crew->jobs);
    crew->mailbox = mailbox;
    for (; crew->size < size && crew->size < CREW_MAX; crew->size++) {
        const int code =
            pthread_create(&crew->threads[crew->size], NULL, work, crew);

        if (code)
            return error_system(err, code, "start a thread");
        pthread_setname_np(crew->threads[crew->size], name);
    }
    return 0;
}

void crew_add(struct crew *crew, struct job *job)
{
    pthread_mutex_lock(&crew->lock);
    STAILQ_INSERT_TAIL(&crew->jobs, job, link);
    crew->busy++;
    pthread_mutex_unlock(&crew->lock);
    pthread_cond_signal(&crew->work);
}

bool crew_is_idle(struct crew *crew)
{
    pthread_mutex_lock(&crew->lock);

    const bool idle = crew->busy == 0;

    pthread_mutex_unlock(&crew->lock);
    return idle;
}

void crew_stop(struct crew *crew)
{
    if (!crew->mailbox)
        return;
    pthread_mutex_lock(&crew->lock);
    crew->stopping = true;
    pthread_cond_broadcast(&crew->work);
    pthread_mutex_unlock(&crew->lock);
    while (crew->size > 0)
        pthread_join(crew->threads[--crew->size], NULL);
    pthread_cond_destroy(&crew->work);
    pthread_mutex_destroy(&crew->lock);
    crew->mailbox = NULL;
}
