/* sender.c
 *
 * One request is in flight at a time, which keeps each series in order.
 *
 * Prometheus throws away a whole request for one sample that is too old or out
 * of order, so one writer's mistake would cost everybody's samples. A request
 * that got 400 or 413 is therefore never repeated, but its two halves are
 * offered in turn, until the fault is cornered or patience runs out. */
#include "fs/net/forward/sender.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/param.h>
#include <unistd.h>

#include "fs/core/log.h"
#include "fs/net/forward/batch.h"
#include "store/base/cleanup.h"

#define NEVER INT64_MAX
#define GATHER (SECONDS(1) / 10) /* for more samples, before a small batch */
#define FIRST_BACKOFF (SECONDS(1) / 10)
#define LONGEST_BACKOFF SECONDS(30)
#define TIME_TO_STOP SECONDS(1)
#define TALLY_EVERY (SECONDS(1) / 4)
#define REPORT_EVERY SECONDS(10)
#define WARN_EVERY SECONDS(3600) /* of what may be no fault at all */

enum {
    WORTH_SENDING_BYTES = 64 * KIB,

    /* For each batch. Cuts within one series stop early, so that some are left
     * to part the other series from it. */
    MAX_CUTS_IN_SERIES = 32,
    MAX_CUTS = 256,
};

/* Samples dropped for one cause, and not reported yet. */
struct drops {
    uint64_t count;
    usec quiet_until;
    char cause[sizeof(struct error)];
};

enum {
    DROPS_OVERFLOW,
    DROPS_UNWRITTEN,
    DROPS_DAMAGED,
    DROPS_CROWDED,
    DROPS_UNUSABLE,
    DROPS_REFUSED,
    DROPS_KINDS,
};

struct sender {
    struct service *service;
    struct queue *queue;
    pthread_t thread;

    pthread_mutex_t lock; /* never held during I/O */
    pthread_cond_t changed;
    struct remote *offered;
    bool has_offer;
    atomic_bool asleep;
    _Atomic usec deadline; /* NEVER, until it is told to stop */

    /* The thread's own. */
    struct remote *remote;
    struct batch *batch;
    struct buf body;
    usec backoff; /* 0 while the remote answers */
    usec next_warning;
    struct drops drops[DROPS_KINDS];
};

static usec now(void)
{
    return usec_of_clock(CLOCK_MONOTONIC);
}

static bool is_stopping(const struct sender *sender)
{
    return sender->deadline != NEVER;
}

/* ---- Counting and reporting ---- */

static void warn(struct sender *sender, const char *text)
{
    log_warning("forward: %s", text);
    refusals_add(sender->service, &(struct refusal){ .uid = geteuid(),
                                                     .warning = true,
                                                     .file = "forward",
                                                     .cause = text });
}

static void drop(struct sender *sender, int kind, uint64_t count,
                 const char *cause)
{
    struct drops *drops = &sender->drops[kind];

    if (count == 0)
        return;
    drops->count += count;
    snprintf(drops->cause, sizeof drops->cause, "%s", cause);
    sender->service->tallies.forward_dropped += count;
}

/* Returns whether some must wait for a later call. */
static bool report_drops(struct sender *sender)
{
    bool later = false;

    for (int kind = 0; kind < DROPS_KINDS; kind++) {
        struct drops *drops = &sender->drops[kind];
        char text[sizeof drops->cause + 64];

        if (drops->count == 0)
            continue;
        if (now() < drops->quiet_until && !is_stopping(sender)) {
            later = true;
            continue;
        }
        snprintf(text, sizeof text, "dropped %" PRIu64 " sample%s: %s",
                 drops->count, drops->count == 1 ? "" : "s", drops->cause);
        warn(sender, text);
        drops->count = 0;
        drops->quiet_until = now() + REPORT_EVERY;
    }
    return later;
}

static bool keep_books(struct sender *sender)
{
    const struct queue_losses lost = queue_collect_losses(sender->queue);

    drop(sender, DROPS_OVERFLOW, lost.overflow,
         "the queue or its disk is full, so the oldest gave way");
    drop(sender, DROPS_UNWRITTEN, lost.unwritten,
         "the queue cannot be written; is its disk full?");
    drop(sender, DROPS_DAMAGED, lost.damaged, "the queue was damaged");
    sender->service->tallies.forward_queue_bytes =
        queue_waiting_bytes(sender->queue);
    return report_drops(sender);
}

/* ---- Waiting ---- */

/* Returns whether there is news: a remote on offer, or the order to stop. With
 * `or_samples`, sender_wake() ends the wait too. */
static bool wait_until(struct sender *sender, usec until, bool or_samples)
{
    const struct timespec time = { .tv_sec = usec_seconds(until),
                                   .tv_nsec =
                                       (long)(until % SECONDS(1)) * 1000 };

    pthread_mutex_lock(&sender->lock);
    if (!sender->has_offer && !is_stopping(sender) &&
        (!or_samples || sender->asleep))
        pthread_cond_clockwait(&sender->changed, &sender->lock, CLOCK_MONOTONIC,
                               &time);

    const bool news = sender->has_offer || is_stopping(sender);

    pthread_mutex_unlock(&sender->lock);
    return news;
}

static void pause_for(struct sender *sender, usec length)
{
    const usec until = now() + length;

    do
        keep_books(sender);
    while (now() < until &&
           !wait_until(sender, MIN(until, now() + TALLY_EVERY), false));
}

static void take_offer(struct sender *sender)
{
    struct remote *old = NULL;

    pthread_mutex_lock(&sender->lock);
    if (sender->has_offer) {
        old = sender->remote;
        sender->remote = TAKE(sender->offered);
        sender->has_offer = false;
        sender->backoff = MIN(sender->backoff, FIRST_BACKOFF);
    }
    pthread_mutex_unlock(&sender->lock);
    remote_close(old);
}

/* Returns false if there is no remote by the time it must stop. */
static bool await_remote(struct sender *sender)
{
    for (take_offer(sender); !sender->remote; take_offer(sender)) {
        if (is_stopping(sender))
            return false;
        wait_until(sender, NEVER, false);
    }
    return now() < sender->deadline;
}

/* `asleep` is set before the queue is looked at, and writers look at it after
 * they have added: so one of the two sees the other. */
static void await_samples(struct sender *sender)
{
    sender->asleep = true;

    const bool must_report = keep_books(sender);

    if (queue_waiting_bytes(sender->queue) == 0)
        wait_until(sender, must_report ? now() + REPORT_EVERY : NEVER, true);
    sender->asleep = false;
    if (queue_waiting_bytes(sender->queue) < WORTH_SENDING_BYTES)
        pause_for(sender, GATHER);
}

static void back_off(struct sender *sender, const struct reply *reply)
{
    char text[sizeof reply->why + 64];

    if (sender->backoff == 0) {
        snprintf(text, sizeof text, "will retry: %s", reply->why.text);
        warn(sender, text);
    }
    sender->service->tallies.forward_retries++;
    sender->backoff =
        MIN(MAX(2 * sender->backoff, FIRST_BACKOFF), LONGEST_BACKOFF);

    /* So that many hosts do not all come back at once. */
    const usec jitter = now() % (sender->backoff / 4);

    pause_for(sender, MAX(sender->backoff - jitter, reply->retry_after));
}

/* ---- Sending ---- */

/* Tries until the server has spoken. Returns false if it must stop first. */
static bool post(struct sender *sender, struct batch_part part,
                 struct reply *reply)
{
    while (await_remote(sender)) {
        *reply = (struct reply){ .verdict = VERDICT_LATER };
        if (batch_encode(sender->batch, part, &sender->body, &reply->why) == 0)
            remote_post(sender->remote, &sender->body, &sender->deadline,
                        reply);
        if (reply->verdict != VERDICT_LATER) {
            if (sender->backoff)
                log_info("forward: the server answers again");
            sender->backoff = 0;
            return true;
        }
        if (is_stopping(sender))
            break;
        back_off(sender, reply);
    }
    return false;
}

static bool may_cut(const struct sender *sender, struct batch_part part,
                    unsigned cuts)
{
    return part.end - part.first > 1 &&
           cuts < (batch_is_one_series(sender->batch, part) ? MAX_CUTS_IN_SERIES
                                                            : MAX_CUTS);
}

static bool deliver(struct sender *sender, struct batch_part whole)
{
    struct batch_part pending[MAX_CUTS + 1] = { whole };
    size_t count = whole.end > whole.first;
    unsigned cuts = 0;

    while (count > 0) {
        const struct batch_part part = pending[--count];
        struct reply reply;

        if (!post(sender, part, &reply))
            return false;
        if (reply.verdict == VERDICT_TAKEN) {
            sender->service->tallies.forward_sent += part.end - part.first;
        } else if (reply.verdict == VERDICT_FAULTED &&
                   may_cut(sender, part, cuts)) {
            const size_t middle = batch_middle(sender->batch, part);

            pending[count++] = (struct batch_part){ middle, part.end };
            pending[count++] = (struct batch_part){ part.first, middle };
            cuts++;
        } else {
            drop(sender, DROPS_REFUSED, part.end - part.first, reply.why.text);
        }
    }
    return true;
}

/* Returns false when it is time to stop. */
static bool send_batch(struct sender *sender)
{
    struct batch_losses lost;

    batch_reset(sender->batch, remote_instance(sender->remote));
    if (!queue_take(sender->queue, batch_add, sender->batch))
        return !is_stopping(sender) || queue_waiting_bytes(sender->queue) > 0;

    const struct batch_part whole = batch_arrange(sender->batch, &lost);

    drop(sender, DROPS_CROWDED, lost.crowded,
         "a series can have only one in each millisecond");
    drop(sender, DROPS_UNUSABLE, lost.unusable,
         "the path and labels are too long, or the record unreadable");
    if (batch_warning(sender->batch) && now() >= sender->next_warning) {
        warn(sender, batch_warning(sender->batch));
        sender->next_warning = now() + WARN_EVERY;
    }
    if (!deliver(sender, whole))
        return false;
    queue_finish(sender->queue);
    return true;
}

static void *run(void *context)
{
    struct sender *sender = context;

    do
        await_samples(sender);
    while (await_remote(sender) && send_batch(sender));
    keep_books(sender);
    return NULL;
}

/* ---- For other threads ---- */

static void sender_freep(struct sender **pointer)
{
    struct sender *sender = *pointer;

    if (!sender)
        return;
    remote_close(sender->offered);
    remote_close(sender->remote);
    batch_free(sender->batch);
    buf_free(&sender->body);
    pthread_cond_destroy(&sender->changed);
    pthread_mutex_destroy(&sender->lock);
    free(sender);
}

int sender_start(struct service *service, struct queue *queue,
                 struct sender **out, struct error *err)
{
    AUTO(sender_freep) struct sender *sender = calloc(1, sizeof *sender);

    if (!sender)
        return error_no_memory(err);
    sender->service = service;
    sender->queue = queue;
    sender->deadline = NEVER;
    pthread_mutex_init(&sender->lock, NULL);
    pthread_cond_init(&sender->changed, NULL);
    sender->batch = batch_new();
    if (!sender->batch)
        return error_no_memory(err);

    const int failure = pthread_create(&sender->thread, NULL, run, sender);

    if (failure)
        return error_system(err, failure, "start a thread");
    *out = TAKE(sender);
    return 0;
}

static void nudge(struct sender *sender)
{
    pthread_mutex_lock(&sender->lock);
    pthread_cond_signal(&sender->changed);
    pthread_mutex_unlock(&sender->lock);
}

void sender_use(struct sender *sender, struct remote *remote)
{
    pthread_mutex_lock(&sender->lock);
    struct remote *unused = sender->offered;

    sender->offered = remote;
    sender->has_offer = true;
    pthread_mutex_unlock(&sender->lock);
    nudge(sender);
    remote_close(unused);
}

void sender_wake(struct sender *sender)
{
    if (sender->asleep && atomic_exchange(&sender->asleep, false))
        nudge(sender);
}

void sender_stop(struct sender *sender)
{
    if (!sender)
        return;
    sender->deadline = now() + TIME_TO_STOP;
    nudge(sender);
    pthread_join(sender->thread, NULL);
    sender_freep(&sender);
}
