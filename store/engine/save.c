/* save.c: moving waiting rows into their files, a batch of metrics at a time.
 *
 *   1. Copy each metric's live image.
 *   2. Sync the journal. The kernel may write a page out at any moment, so
 *      no row may enter a file before the samples behind it are safe.
 *   3. Write the rows and the spare head. Sync.
 *   4. Write the head proper. Sync.
 *
 * Until step 4 the head proper has the earlier state, from which replay makes
 * the same rows again. */
#include "store/engine/metric.h"

enum {
    BATCH_METRICS = 2048,
    BATCH_BYTES = 16 * MIB,
    /* For more, one sync of the filesystem is cheaper than one of each file. */
    FEW_METRICS = 32,
};

struct saving {
    struct metric *metric; /* pinned */
    struct head head;
    struct image *image;
    bool failed;
};

struct batch {
    struct store *store;
    enum io_access access;
    struct error failure; /* the first, on a metric that is to be tried again */
    size_t count, bytes;
    struct saving savings[BATCH_METRICS];
};

static void note_failure(struct batch *batch, struct metric *metric,
                         struct error *err)
{
    struct store *store = batch->store;
    AUTO(buf_free) struct buf path = { 0 };

    metric_describe(metric, &path);
    error_prefix(err, "%s", buf_string(&path));
    if (err->code == EUCLEAN || err->code == EBADMSG)
        err->code = EIO; /* the filesystem's words for a damaged file */

    /* Any other cause can be mended, and the samples wait for that. */
    if (err->code == EIO && ++metric->strikes >= MAX_STRIKES) {
        engine_damage(store, "%s; its latest samples are lost", err->text);
        metric_unload(store, metric);
        return;
    }
    metric_mark_unsaved(store, metric);
    if (!batch->failure.code)
        batch->failure = *err;
}

static void capture(struct batch *batch, struct metric *metric)
{
    struct image *image = image_clone(metric->live);
    struct error err;

    if (!image) {
        error_format(&err, ENOMEM, "out of memory");
        note_failure(batch, metric, &err);
        return;
    }
    metric_pin(metric);
    metric->unsaved = false;
    batch->savings[batch->count++] = (struct saving){ .metric = metric,
                                                      .head = metric->head,
                                                      .image = image };
    batch->bytes += metric->waiting_bytes + metric->shape->layout.head_bytes;
}

/* Readers find in the file, from now on, what was copied. */
static void drop_saved(struct store *store, const struct saving *saving)
{
    struct metric *metric = saving->metric;
    const struct image *saved = saving->image;
    struct sample_log *samples = &metric->live->samples;

    for (uint32_t i = 0; i < saved->definition->archive_count; i++) {
        struct ring *ring = &metric->live->rings[i];

        if (saved->rings[i].count > 0)
            ring_drop_before(ring,
                             saved->rings[i].first + saved->rings[i].count);
        if (ring->count == 0)
            ring_free(ring);
    }
    samples->count -= saved->samples.count;
    samples->bytes.size -= saved->samples.bytes.size;
    if (samples->count == 0)
        sample_log_free(samples);
    else
        memmove(samples->bytes.data,
                samples->bytes.data + saved->samples.bytes.size,
                samples->bytes.size);
    metric->head.samples_end = saving->head.samples_end;
    metric->room_until = 0;
    metric_account(store, metric);
}

static int sync_failed(struct store *store, int rc, struct error *err)
{
    error_format_system(err, -rc, "sync the archives");
    return engine_fail(store, err);
}

static int sync_if_few(const struct batch *batch, const struct file *file,
                       struct error *err)
{
    const int rc =
        batch->count <= FEW_METRICS && file->handle ? file_sync(file) : 0;

    return rc < 0 ? sync_failed(batch->store, rc, err) : 0;
}

static int sync_if_many(const struct batch *batch, struct error *err)
{
    struct io *io = batch->store->io;
    const int rc = batch->count > FEW_METRICS ? io->sync_all(io) : 0;

    return rc < 0 ? sync_failed(batch->store, rc, err) : 0;
}

/* A file that was deleted or cut short is made whole again: its old rows read
 * as damaged, and the new ones are kept. */
static int64_t write_file(const struct batch *batch, struct saving *saving,
                          bool mend, struct file *file, struct error *err)
{
    const struct layout *layout = &saving->metric->shape->layout;
    struct io *io = batch->store->io;

    /* The spare must not be touched while it may be the only good head. */
    if (mend && metric_file_mend_heads(io, saving->head.id, layout, err) < 0)
        return error_result(err);
    if (metric_file_open_whole(io, saving->head.id, layout, batch->access, file,
                               err) < 0)
        return error_result(err);
    return metric_file_add(file, layout, &saving->head, saving->image, err);
}

static int write_rows(struct batch *batch, struct saving *saving,
                      struct error *err)
{
    struct store *store = batch->store;
    struct metric *metric = saving->metric;
    AUTO(file_close) struct file file = { 0 };

    engine_lock(store);
    metric->writing = true;
    while (metric->readers > 0)
        engine_wait(store);
    const bool mend = metric->head_suspect;
    engine_unlock(store);

    const int64_t written = write_file(batch, saving, mend, &file, err);

    engine_lock(store);
    saving->failed = written < 0;
    if (saving->failed) {
        note_failure(batch, metric, err);
    } else {
        metric->head_suspect = false;
        store->counters.archive_bytes_written += (uint64_t)written;
        drop_saved(store, saving);
    }
    metric->writing = false;
    pthread_cond_broadcast(&store->released);
    engine_unlock(store);
    return sync_if_few(batch, &file, err);
}

static int write_head(struct batch *batch, const struct saving *saving,
                      struct error *err)
{
    struct store *store = batch->store;
    struct metric *metric = saving->metric;
    const struct layout *layout = &metric->shape->layout;
    AUTO(file_close) struct file file = { 0 };

    if (saving->failed)
        return 0;
    int rc = metric_file_open_whole(store->io, saving->head.id, layout,
                                    batch->access, &file, err);
    if (rc == 0)
        rc = head_write(&file, layout, HEAD_PROPER, &saving->head,
                        saving->image->state, err);

    engine_lock(store);
    if (rc < 0) {
        metric->head_suspect = true;
        note_failure(batch, metric, err);
    } else {
        metric->strikes = 0;
        metric->saved_update = saving->image->state->last_update;
        store->counters.archive_bytes_written += layout->head_bytes;
        if (metric->node)
            tree_mark_stale(store, metric->node, STALE_CATALOG);
    }
    engine_unlock(store);
    return sync_if_few(batch, &file, err);
}

/* Fails only when a sync does, and the store with it. */
static int write_batch(struct batch *batch, struct error *err)
{
    if (store_sync(batch->store, err) < 0)
        return error_result(err);
    for (size_t i = 0; i < batch->count; i++)
        if (write_rows(batch, &batch->savings[i], err) < 0)
            return error_result(err);
    if (sync_if_many(batch, err) < 0)
        return error_result(err);
    for (size_t i = 0; i < batch->count; i++)
        if (write_head(batch, &batch->savings[i], err) < 0)
            return error_result(err);
    return sync_if_many(batch, err);
}

static int flush(struct batch *batch, struct error *err)
{
    const int rc = batch->count ? write_batch(batch, err) : 0;

    for (; batch->count > 0; batch->count--) {
        struct saving *saving = &batch->savings[batch->count - 1];

        image_free(saving->image);
        LOCKED(batch->store);
        hot_schedule(batch->store, saving->metric);
        metric_unpin(batch->store, saving->metric);
    }
    batch->bytes = 0;
    return rc;
}

/* One that took no sample since the last checkpoint leaves memory. */
static void visit(struct batch *batch, struct metric *metric, bool usable)
{
    struct store *store = batch->store;

    if (metric->live && metric->node && usable) {
        if (metric->unsaved) {
            capture(batch, metric);
        } else if (mode_is_on_disk(metric->live->definition->mode) &&
                   !metric->node->rewriting) {
            metric_unload(store, metric);
            hot_schedule(store, metric);
        }
    }
    if (metric->live && metric->node) {
        metric->next_loaded = store->loaded;
        store->loaded = metric;
    } else {
        metric_release(store, metric);
    }
}

int save_metrics(struct store *store, struct error *err)
{
    AUTO_FREE struct batch *batch = calloc(1, sizeof *batch);
    int rc = 0;

    if (!batch)
        return error_no_memory(err);
    engine_lock(store);
    batch->store = store;
    batch->access = engine_plain_access(store);
    struct metric *rest = TAKE(store->loaded);
    engine_unlock(store);

    while (rest) {
        engine_lock(store);
        struct metric *metric = rest;
        rest = metric->next_loaded;
        visit(batch, metric, rc == 0);
        engine_unlock(store);
        if (rc == 0 && (!rest || batch->count == BATCH_METRICS ||
                        batch->bytes >= BATCH_BYTES))
            rc = flush(batch, err);
    }
    if (rc < 0 || !batch->failure.code)
        return rc;
    *err = batch->failure;
    return error_result(err);
}
