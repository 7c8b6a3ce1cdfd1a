/* queue.c
 *
 * Terms. Every value has a *number*, counted from the queue's beginning. A
 * *segment* is a file of records, named by the number at which it begins; it
 * ends where the next begins. The *bookmark* file holds two numbers: all below
 * `done` is finished with, and from there to `claimed` is the batch in flight.
 *
 * Why losses are counted exactly: `taken` only ever rises, under the lock, and
 * each number that it passes is either in the batch that is being claimed, or
 * is added to the losses at that moment.
 *
 * The taker works on its own copy of a segment, and holds the lock during no
 * I/O, so it never holds up the adder. */
#include "fs/net/forward/queue.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/statvfs.h>

#include "fs/net/forward/bookmark.h"
#include "store/base/cleanup.h"

enum {
    NAME_DIGITS = 16,
    FEW_SEGMENTS = 16,           /* which even a crowded disk must bear */
    LEAVE_FREE_BYTES = 64 * MIB, /* for the store itself */
};

struct segment {
    uint64_t first;
    size_t done, end; /* the bytes between them are waiting */
};

struct segment_name {
    char text[NAME_DIGITS + 1];
};

struct queue {
    struct io *io;
    const char *volume;

    pthread_mutex_t lock;
    struct buf list; /* of struct segment, oldest first */
    uint64_t next, taken;
    uint64_t limit, waiting_bytes;
    struct queue_losses losses;
    struct io_file *tail; /* the last segment; NULL if it takes no more */
    usec rest_until;      /* after the disk refused */

    /* The taker's own. */
    struct bookmark bookmark;
    uint64_t copy_of;
    size_t copied, batch_end;
    uint8_t copy[QUEUE_SEGMENT_BYTES];
};

static struct segment *segments(const struct queue *queue)
{
    return (struct segment *)queue->list.data;
}

static size_t segment_count(const struct queue *queue)
{
    return queue->list.size / sizeof(struct segment);
}

static struct segment *last_segment(const struct queue *queue)
{
    return &segments(queue)[segment_count(queue) - 1];
}

static uint64_t end_of_oldest(const struct queue *queue)
{
    return segment_count(queue) > 1 ? segments(queue)[1].first : queue->next;
}

static struct segment_name name_of(uint64_t first)
{
    struct segment_name name;

    snprintf(name.text, sizeof name.text, "%016" PRIx64, first);
    return name;
}

static void close_tail(struct queue *queue)
{
    if (queue->tail)
        queue->io->close(queue->io, TAKE(queue->tail));
}

static int open_tail(struct queue *queue, uint64_t first)
{
    struct io *io = queue->io;
    int result =
        io->open(io, name_of(first).text, IO_CREATE, IO_MMAP, &queue->tail);

    if (result == 0)
        result = io->allocate(io, queue->tail, QUEUE_SEGMENT_BYTES);
    if (result < 0)
        close_tail(queue);
    return result;
}

/* Takes the oldest segment off the list, and adds to *lost what was never
 * taken of it. The caller removes the file. */
static struct segment_name forget_oldest(struct queue *queue, uint64_t *lost)
{
    const struct segment oldest = segments(queue)[0];
    const uint64_t end = MAX(end_of_oldest(queue), queue->taken);

    *lost += end - queue->taken;
    queue->taken = end;
    queue->waiting_bytes -= oldest.end - oldest.done;
    queue->list.size -= sizeof oldest;
    memmove(segments(queue), segments(queue) + 1, queue->list.size);
    return name_of(oldest.first);
}

/* ---- Adding ---- */

static void evict_oldest(struct queue *queue)
{
    queue->io->remove(queue->io,
                      forget_oldest(queue, &queue->losses.overflow).text);
}

static bool disk_is_crowded(const struct queue *queue)
{
    struct statvfs disk;

    return queue->volume && statvfs(queue->volume, &disk) == 0 &&
           (uint64_t)disk.f_bavail * disk.f_frsize < LEAVE_FREE_BYTES;
}

static void make_room(struct queue *queue)
{
    const uint64_t most = MAX(queue->limit / QUEUE_SEGMENT_BYTES, 2);

    while (segment_count(queue) >= most)
        evict_oldest(queue);
    if (segment_count(queue) >= FEW_SEGMENTS && disk_is_crowded(queue))
        evict_oldest(queue);
}

static bool begin_segment(struct queue *queue)
{
    const struct segment fresh = { .first = queue->next };

    close_tail(queue);
    if (usec_of_clock(CLOCK_MONOTONIC) < queue->rest_until)
        return false;
    if (segment_count(queue) > 0 && last_segment(queue)->first == fresh.first)
        return open_tail(queue, fresh.first) == 0; /* it never took a record */
    make_room(queue);
    queue->list.failure = 0;
    if (!buf_room(&queue->list, sizeof fresh))
        return false;
    if (open_tail(queue, fresh.first) < 0) {
        queue->io->remove(queue->io, name_of(fresh.first).text);
        return false;
    }
    buf_add(&queue->list, &fresh, sizeof fresh);
    return true;
}

static bool append(struct queue *queue, struct buf *record, uint32_t count)
{
    const bool fits = queue->tail && last_segment(queue)->end + record->size <=
                                         QUEUE_SEGMENT_BYTES;

    if (!fits && !begin_segment(queue))
        return false;
    record_seal(record, queue->next, count);
    if (queue->io->write(queue->io, queue->tail, last_segment(queue)->end,
                         record->data, record->size) < 0)
        return false;
    last_segment(queue)->end += record->size;
    queue->waiting_bytes += record->size;
    queue->next += count;
    return true;
}

/* A disk that refused is left alone for a while: asking is slow. */
static void rest(struct queue *queue)
{
    const usec now = usec_of_clock(CLOCK_MONOTONIC);

    close_tail(queue);
    if (now >= queue->rest_until)
        queue->rest_until = now + SECONDS(1) / 10;
}

void queue_add(struct queue *queue, struct buf *record, uint32_t count)
{
    pthread_mutex_lock(&queue->lock);
    if (record->failure || !append(queue, record, count)) {
        queue->losses.unwritten += count;
        rest(queue);
    }
    pthread_mutex_unlock(&queue->lock);
}

/* ---- Taking ---- */

/* Brings the copy up to date. What cannot be read is zeros, like damage. */
static void copy_segment(struct queue *queue, struct segment segment)
{
    struct io *io = queue->io;
    struct io_file *file = NULL;

    if (queue->copy_of != segment.first)
        queue->copied = 0;
    queue->copy_of = segment.first;
    if (queue->copied >= segment.end)
        return;

    const size_t from = queue->copied;

    memset(queue->copy + from, 0, segment.end - from);
    queue->copied = segment.end;
    if (io->open(io, name_of(segment.first).text, IO_READ, IO_PREAD, &file) < 0)
        return;

    const size_t to = (size_t)MIN(io->size(io, file), segment.end);

    if (to > from)
        (void)io->read(io, file, from, queue->copy + from, to - from);
    io->close(io, file);
}

/* The numbers from one up to another, and the bytes in which they lie. */
struct stretch {
    uint64_t from, to;
    size_t start, end;
};

/* The next record of the copy that lies within the stretch, which it shortens.
 */
static bool next_within(const struct queue *queue, struct stretch *stretch,
                        struct record *record)
{
    struct cursor in = cursor_over(queue->copy + stretch->start,
                                   stretch->end - stretch->start);

    while (record_next(&in, record)) {
        if (record->number >= stretch->from &&
            record->number + record->count <= stretch->to) {
            stretch->from = record->number + record->count;
            stretch->start = stretch->end - in.left;
            return true;
        }
    }
    stretch->from = stretch->to;
    stretch->start = stretch->end;
    return false;
}

/* Makes a batch of the beginning of `whole`; returns its count of values. */
static uint64_t measure_batch(const struct queue *queue, struct stretch whole,
                              struct stretch *batch)
{
    const uint64_t claimed = queue->bookmark.claimed;
    struct record record;
    uint64_t values = 0;

    /* A server may already have the batch that was in flight at a kill, and
     * refuse it for that: newer samples must not share its fate. */
    const uint64_t stop = claimed > whole.from ? claimed : UINT64_MAX;

    *batch = whole;
    while (values < QUEUE_BATCH_VALUES && whole.from < stop &&
           next_within(queue, &whole, &record))
        values += record.count;
    batch->to = whole.from;
    batch->end = whole.start;
    return values;
}

/* Finds what waits in the oldest segment. */
static bool find_waiting(struct queue *queue, struct stretch *whole)
{
    struct segment oldest = { 0 };

    pthread_mutex_lock(&queue->lock);
    const bool any = queue->waiting_bytes > 0;

    if (any) {
        oldest = segments(queue)[0];
        *whole =
            (struct stretch){ .from = queue->taken,
                              .to = MAX(end_of_oldest(queue), queue->taken),
                              .start = oldest.done,
                              .end = oldest.end };
    }
    pthread_mutex_unlock(&queue->lock);
    if (any)
        copy_segment(queue, oldest);
    return any;
}

/* Fails if the adder has evicted the batch meanwhile. */
static bool claim(struct queue *queue, struct stretch batch, uint64_t values)
{
    pthread_mutex_lock(&queue->lock);
    const bool ours = queue->taken == batch.from;

    if (ours) {
        queue->taken = batch.to;
        queue->losses.damaged += batch.to - batch.from - values;
    }
    pthread_mutex_unlock(&queue->lock);
    return ours;
}

bool queue_take(struct queue *queue,
                void (*visit)(void *context, const struct record *record),
                void *context)
{
    struct stretch whole, batch;
    struct record record;
    uint64_t values;

    do {
        if (!find_waiting(queue, &whole))
            return false;
        values = measure_batch(queue, whole, &batch);
    } while (!claim(queue, batch, values));

    queue->batch_end = batch.end;
    bookmark_write(&queue->bookmark, batch.from, batch.to);
    while (next_within(queue, &batch, &record))
        visit(context, &record);
    return true;
}

void queue_finish(struct queue *queue)
{
    struct segment_name spent = { "" };

    bookmark_write(&queue->bookmark, queue->bookmark.claimed,
                   queue->bookmark.claimed);
    pthread_mutex_lock(&queue->lock);

    struct segment *oldest = segments(queue);

    if (oldest->first == queue->copy_of) {
        queue->waiting_bytes -= queue->batch_end - oldest->done;
        oldest->done = queue->batch_end;
        if (oldest->done == oldest->end && segment_count(queue) > 1)
            spent = forget_oldest(queue, &queue->losses.damaged);
    }
    pthread_mutex_unlock(&queue->lock);
    if (spent.text[0])
        queue->io->remove(queue->io, spent.text);
}

/* ---- Opening ---- */

static int list_segment(void *context, const char *name)
{
    struct queue *queue = context;
    const struct segment segment = { .first = strtoull(name, NULL, 16),
                                     .end = QUEUE_SEGMENT_BYTES };

    if (segment.first < INT64_MAX &&
        strcmp(name, name_of(segment.first).text) == 0)
        buf_add(&queue->list, &segment, sizeof segment);
    return -queue->list.failure;
}

static int by_first(const void *a, const void *b)
{
    const struct segment *left = a, *right = b;

    return (left->first > right->first) - (left->first < right->first);
}

/* Finds where the last segment's records end, to go on from there. */
static int resume(struct queue *queue, struct error *err)
{
    struct segment *last = last_segment(queue);
    struct stretch rest = { last->first, UINT64_MAX, 0, last->end };
    struct record record;

    copy_segment(queue, *last);
    queue->copied = 0;
    queue->next = MAX(queue->next, last->first);
    last->end = 0;
    while (next_within(queue, &rest, &record)) {
        if (record.version > RECORD_VERSION)
            return error_set(err, ENOTSUP,
                             "its format, %u, is of a newer rrdfs; use that, "
                             "or remove the directory",
                             record.version);
        queue->next = MAX(queue->next, rest.from);
        last->end = rest.start;
    }
    queue->taken = MAX(queue->taken, segments(queue)[0].first);
    queue->waiting_bytes =
        (uint64_t)(segment_count(queue) - 1) * QUEUE_SEGMENT_BYTES + last->end;
    (void)open_tail(queue, last->first); /* if not, a new one is begun */
    return 0;
}

static void queue_closep(struct queue **queue)
{
    queue_close(*queue);
}

int queue_open(struct io *io, const char *volume, struct queue **out,
               struct error *err)
{
    AUTO(queue_closep) struct queue *queue = calloc(1, sizeof *queue);

    if (!queue)
        return error_no_memory(err);
    queue->io = io;
    queue->volume = volume;
    queue->limit = UINT64_MAX;
    pthread_mutex_init(&queue->lock, NULL);
    bookmark_open(&queue->bookmark, io);
    queue->next = queue->bookmark.claimed;

    const int listed = io->list(io, ".", list_segment, queue);

    if (listed < 0)
        return error_system(err, -listed, "list the segments");
    queue->taken = queue->list.size ? queue->bookmark.done : queue->next;
    if (queue->list.size) {
        qsort(segments(queue), segment_count(queue), sizeof(struct segment),
              by_first);
        if (resume(queue, err) < 0)
            return error_result(err);
    }
    *out = TAKE(queue);
    return 0;
}

void queue_close(struct queue *queue)
{
    if (!queue)
        return;
    close_tail(queue);
    bookmark_close(&queue->bookmark);
    buf_free(&queue->list);
    pthread_mutex_destroy(&queue->lock);
    free(queue);
}

void queue_set_limit(struct queue *queue, uint64_t bytes)
{
    pthread_mutex_lock(&queue->lock);
    queue->limit = bytes;
    pthread_mutex_unlock(&queue->lock);
}

uint64_t queue_waiting_bytes(struct queue *queue)
{
    pthread_mutex_lock(&queue->lock);
    const uint64_t bytes = queue->waiting_bytes;

    pthread_mutex_unlock(&queue->lock);
    return bytes;
}

struct queue_losses queue_collect_losses(struct queue *queue)
{
    pthread_mutex_lock(&queue->lock);
    const struct queue_losses losses = queue->losses;

    queue->losses = (struct queue_losses){ 0 };
    pthread_mutex_unlock(&queue->lock);
    return losses;
}
