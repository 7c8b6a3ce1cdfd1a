/* read.c: the read path.
 *
 * The state and the waiting rows are copied in one hold of the lock. The older
 * rows then come from the file, with the lock dropped: samples go on arriving,
 * and only a checkpoint of this one metric has to wait. */
#include "store/engine/reading.h"

/* Reading an idle metric does not load it. Drops the lock. */
static int peek(struct store *store, struct metric *metric, struct head *head,
                struct image **out, struct error *err)
{
    const enum io_access access = metric_head_access(store, metric);
    const uint64_t id = metric->head.id;
    enum head_copy copy;

    engine_unlock(store);
    const int rc =
        metric_file_read_head(store->io, id, access, head, out, &copy, err);
    engine_lock(store);
    return rc < 0 || metric->live
               ? rc
               : metric_learn(store, metric, head, *out, err);
}

static int read_pinned(struct store *store, struct metric *metric,
                       store_select_fn *select, void *context,
                       struct reading *reading, struct error *err)
{
    const enum io_access access = store->options.settings.io;
    AUTO(image_freep) struct image *idle = NULL;

    if (!metric->live && peek(store, metric, &reading->head, &idle, err) < 0)
        return error_result(err);
    reading->head = metric->head;
    if (reading_start(reading, metric->live ? metric->live : idle, select,
                      context, err) < 0)
        return error_result(err);
    engine_unlock(store);
    const int rc =
        reading_finish(reading, store->io, access, &metric->shape->layout, err);
    engine_lock(store);
    if (select || idle)
        hot_schedule(store, metric);
    return rc;
}

int metric_read(struct store *store, struct metric *metric,
                store_select_fn *select, void *context,
                const struct salvage *salvage, struct head *head,
                struct image **out, struct error *err)
{
    const struct salvage strict = { refuse_damage, store };
    AUTO(reading_free)
    struct reading reading = { .salvage = salvage ? salvage : &strict };

    metric_begin_reading(store, metric);
    const int rc = read_pinned(store, metric, select, context, &reading, err);
    metric_end_reading(store, metric);
    if (rc < 0)
        return rc;
    *head = reading.head;
    *out = TAKE(reading.image);
    return 0;
}

int node_read(struct store *store, struct node *node, store_select_fn *select,
              void *context, struct head *head, struct image **out,
              struct error *err)
{
    LOCKED(store);

    if (select)
        engine_give_way(store);
    if (tree_require(node, err) < 0)
        return error_result(err);
    if (!node->metric)
        return error_set(err, ENODATA, "not a metric");
    return metric_read(store, node->metric, select, context, NULL, head, out,
                       err);
}

int store_read(struct store *store, struct node *node, store_select_fn *select,
               void *context, struct image **out, struct error *err)
{
    struct head head;

    return node_read(store, node, select, context, &head, out, err);
}
