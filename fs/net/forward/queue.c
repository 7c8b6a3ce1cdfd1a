/* Terms. Every value has a *number*, counted from the queue's beginning. A
 * *segment* is a file of records, named by the number at which it begins; it
 * ends where the next begins. The *bookmark* file holds two numbers: all below
 * `done` is finished with, and from there to `claimed` is the batch in flight.
 *
 * Why losses are counted exactly: `taken` only ever rises, under the lock, and
 * each number that it passes is either in a batch or added to the losses. Only
 * the taker collects those, so it can take back what it was reading meanwhile.
 *
 * The taker works on its own copy of a segment, and holds the lock during no
 * I/O, so it never holds up the adder. */
#include "fs/net/forward/queue.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/statvfs.h>
#include <xxhash.h>

enum {
    NAME_DIGITS = 16,
    FEW_SEGMENTS = 16,           /* which even a crowded disk must bear */
    LEAVE_FREE_BYTES = 64 * MIB, /* for the store itself */
};

struct queue_file {
    uint64_t first;
    size_t done, end; /* the bytes between them are waiting */
};

struct queue_name {
    char text[NAME_DIGITS + 1];
};

struct stored_bookmark {
    uint8_t magic[7];
    uint8_t version;
    le64 done, claimed;
    le64 checksum; /* of every byte before it */
};
static_assert(sizeof(struct stored_bookmark) == 32, "disk format");

struct queue {
    struct io *io;
    const char *volume;
    _Atomic uint64_t limit;

    pthread_mutex_t lock;
    GArray *list; /* of struct queue_file, oldest first */
    uint64_t next, taken;
    struct queue_losses losses;
    struct io_file *tail; /* the last segment; NULL if it takes no more */
    usec rest_until;      /* after the disk refused */

    /* The taker's own. */
    struct io_file *bookmark;
    uint64_t claimed;
    uint64_t copy_of;
    size_t batch_end;
    uint8_t copy[QUEUE_SEGMENT_BYTES];
};

static struct queue_file *segments(const struct queue *queue)
{
    return (struct queue_file *)queue->list->data;
}

static struct queue_file *last_segment(const struct queue *queue)
{
    return &segments(queue)[queue->list->len - 1];
}

static uint64_t end_of_oldest(const struct queue *queue)
{
    return queue->list->len > 1 ? segments(queue)[1].first : queue->next;
}

static struct queue_name name_of(uint64_t first)
{
    struct queue_name name;

    snprintf(name.text, sizeof name.text, "%016" PRIx64, first);
    return name;
}

static void close_file(struct queue *queue, struct io_file **file)
{
    if (*file)
        queue->io->close(TAKE(*file));
}

static bool open_file(struct queue *queue, const char *name,
                      enum io_access access, uint64_t size,
                      struct io_file **file)
{
    struct io *io = queue->io;

    if (io->open(io, name, IO_CREATE, access, file) < 0 ||
        io->grow(*file, size, ALLOT_IN_FULL) < 0)
        close_file(queue, file);
    return *file != NULL;
}

static bool open_tail(struct queue *queue, uint64_t first)
{
    return open_file(queue, name_of(first).text, IO_MMAP, QUEUE_SEGMENT_BYTES,
                     &queue->tail);
}

/* Takes the oldest segment off the list, and adds to *lost what was never
 * taken of it. The caller removes the file. */
static struct queue_name forget_oldest(struct queue *queue, uint64_t *lost)
{
    const struct queue_file oldest = segments(queue)[0];
    const uint64_t end = MAX(end_of_oldest(queue), queue->taken);

    *lost += end - queue->taken;
    queue->taken = end;
    g_array_remove_index(queue->list, 0);
    return name_of(oldest.first);
}

/* ---- The bookmark ----
 *
 * Nothing here fails: without its bookmark the queue starts from its oldest
 * record, which loses nothing. */

static struct stored_bookmark encode_bookmark(uint64_t done, uint64_t claimed)
{
    struct stored_bookmark stored = { .magic = "rrdfsfb",
                                      .version = 1,
                                      .done = le64_of(done),
                                      .claimed = le64_of(claimed) };

    stored.checksum = le64_of(
        XXH3_64bits(&stored, offsetof(struct stored_bookmark, checksum)));
    return stored;
}

static bool has_bookmark(struct queue *queue)
{
    return queue->bookmark || open_file(queue, "bookmark", IO_PREAD,
                                        FILE_ALIGNMENT, &queue->bookmark);
}

/* Returns `done`. */
static uint64_t read_bookmark(struct queue *queue)
{
    struct stored_bookmark stored;

    if (!has_bookmark(queue) ||
        queue->io->read(queue->bookmark, 0, &stored, sizeof stored) < 0)
        return 0;

    const uint64_t done = le64_get(stored.done);
    const uint64_t claimed = le64_get(stored.claimed);
    const struct stored_bookmark sound = encode_bookmark(done, claimed);

    if (memcmp(&stored, &sound, sizeof stored) != 0 || done > claimed ||
        claimed >= INT64_MAX)
        return 0;
    queue->claimed = claimed;
    return done;
}

static void write_bookmark(struct queue *queue, uint64_t done, uint64_t claimed)
{
    const struct stored_bookmark stored = encode_bookmark(done, claimed);

    assert(done <= claimed);
    queue->claimed = claimed;
    if (has_bookmark(queue))
        (void)queue->io->write(queue->bookmark, 0, &stored, sizeof stored);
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

    while (queue->list->len >= most)
        evict_oldest(queue);
    if (queue->list->len >= FEW_SEGMENTS && disk_is_crowded(queue))
        evict_oldest(queue);
}

static bool begin_segment(struct queue *queue)
{
    const struct queue_file fresh = { .first = queue->next };

    close_file(queue, &queue->tail);
    if (usec_uptime() < queue->rest_until)
        return false;
    if (queue->list->len > 0 && last_segment(queue)->first == fresh.first)
        return open_tail(queue, fresh.first); /* it never took a record */
    make_room(queue);
    if (!open_tail(queue, fresh.first)) {
        queue->io->remove(queue->io, name_of(fresh.first).text);
        return false;
    }
    g_array_append_val(queue->list, fresh);
    return true;
}

static bool append(struct queue *queue, struct buf *record, uint32_t count)
{
    const bool fits = queue->tail && last_segment(queue)->end + record->size <=
                                         QUEUE_SEGMENT_BYTES;

    if (!fits && !begin_segment(queue))
        return false;
    record_seal(record, queue->next, count);
    if (queue->io->write(queue->tail, last_segment(queue)->end, record->data,
                         record->size) < 0)
        return false;
    last_segment(queue)->end += record->size;
    queue->next += count;
    return true;
}

/* A disk that refused is left alone for a while: asking is slow. */
void queue_add(struct queue *queue, struct buf *record, uint32_t count)
{
    HOLDING(&queue->lock);
    if (append(queue, record, count))
        return;
    queue->losses.unwritten += count;
    close_file(queue, &queue->tail);
    if (usec_uptime() >= queue->rest_until)
        queue->rest_until = usec_uptime() + SECONDS(1) / 10;
}

/* ---- Taking ---- */

/* Copies what waits in it. What cannot be read is zeros, like damage. */
static void copy_segment(struct queue *queue, struct queue_file segment)
{
    struct io *io = queue->io;
    struct io_file *file = NULL;
    const size_t from = segment.done;

    queue->copy_of = segment.first;
    memset(queue->copy + from, 0, segment.end - from);
    if (io->open(io, name_of(segment.first).text, IO_READ, IO_PREAD, &file) < 0)
        return;

    const size_t to = (size_t)MIN(file->size, segment.end);

    if (to > from)
        (void)io->read(file, from, queue->copy + from, to - from);
    io->close(file);
}

/* The numbers from one up to another, and the bytes in which they lie. */
struct queue_part {
    uint64_t from, to;
    size_t start, end;
};

/* The copy's next record that lies within the stretch, which it shortens. */
static bool next_within(const struct queue *queue, struct queue_part *stretch,
                        struct queue_record *record)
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

bool queue_take(struct queue *queue,
                void (*visit)(void *context, const struct queue_record *record),
                void *context)
{
    struct queue_record record;
    uint64_t values = 0;

    if (queue_waiting_bytes(queue) == 0)
        return false;
    pthread_mutex_lock(&queue->lock);
    const struct queue_file oldest = segments(queue)[0];
    struct queue_part rest = { queue->taken,
                               MAX(end_of_oldest(queue), queue->taken),
                               oldest.done, oldest.end };
    pthread_mutex_unlock(&queue->lock);
    copy_segment(queue, oldest);

    /* A server may already have the batch that was in flight at a kill, and
     * refuse it for that: newer samples must not share its fate. */
    const uint64_t from = rest.from;
    const uint64_t stop = queue->claimed > from ? queue->claimed : UINT64_MAX;

    while (values < QUEUE_BATCH_VALUES && rest.from < stop &&
           next_within(queue, &rest, &record)) {
        values += record.count;
        visit(context, &record);
    }
    queue->batch_end = rest.start;
    write_bookmark(queue, from, rest.from);

    HOLDING(&queue->lock);
    if (queue->taken == from) {
        queue->taken = rest.from;
        queue->losses.damaged += rest.from - from - values;
    } else { /* the adder has evicted it */
        queue->losses.overflow -= values;
    }
    return true;
}

void queue_finish(struct queue *queue)
{
    struct queue_name spent = { "" };

    write_bookmark(queue, queue->claimed, queue->claimed);
    pthread_mutex_lock(&queue->lock);

    struct queue_file *oldest = segments(queue);

    if (oldest->first == queue->copy_of) {
        oldest->done = queue->batch_end;
        if (oldest->done == oldest->end && queue->list->len > 1)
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
    const struct queue_file segment = { .first = strtoull(name, NULL, 16),
                                        .end = QUEUE_SEGMENT_BYTES };

    if (segment.first < INT64_MAX &&
        strcmp(name, name_of(segment.first).text) == 0)
        g_array_append_val(queue->list, segment);
    return 0;
}

/* Finds where the last segment's records end, to go on from there. */
static int resume(struct queue *queue, struct error *err)
{
    struct queue_file *last = last_segment(queue);
    struct queue_part rest = { last->first, UINT64_MAX, 0, last->end };
    struct queue_record record;

    copy_segment(queue, *last);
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
    (void)open_tail(queue, last->first); /* if not, a new one is begun */
    return 0;
}

int queue_open(struct io *io, const char *volume, struct queue **out,
               struct error *err)
{
    struct queue *queue = g_new0(struct queue, 1);

    queue->io = io;
    queue->volume = volume;
    queue->limit = UINT64_MAX;
    queue->list = g_array_new(false, false, sizeof(struct queue_file));
    pthread_mutex_init(&queue->lock, NULL);
    queue->taken = read_bookmark(queue);
    queue->next = queue->claimed;

    int result = io->list(io, ".", list_segment, queue);

    g_array_sort(queue->list, by_number);
    if (result < 0)
        result = error_system(err, -result, "list the segments");
    else if (queue->list->len)
        result = resume(queue, err);
    else
        queue->taken = queue->next;
    if (result < 0)
        queue_close(queue);
    else
        *out = queue;
    return result;
}

void queue_close(struct queue *queue)
{
    if (!queue)
        return;
    close_file(queue, &queue->tail);
    close_file(queue, &queue->bookmark);
    g_array_unref(queue->list);
    pthread_mutex_destroy(&queue->lock);
    free(queue);
}

void queue_set_limit(struct queue *queue, uint64_t bytes)
{
    queue->limit = bytes;
}

uint64_t queue_waiting_bytes(struct queue *queue)
{
    uint64_t bytes = 0;
    HOLDING(&queue->lock);

    for (guint i = 0; i < queue->list->len; i++)
        bytes += segments(queue)[i].end - segments(queue)[i].done;
    return bytes;
}

struct queue_losses queue_collect_losses(struct queue *queue)
{
    HOLDING(&queue->lock);
    const struct queue_losses losses = queue->losses;

    queue->losses = (struct queue_losses){ 0 };
    return losses;
}
