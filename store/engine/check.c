/* check.c: verifying every metric of a store, and repairing it.
 *
 * Opening the store has verified the names, the journal and the catalog, and,
 * unless it is read-only, has mended them. The store is ours alone. */
#include "store/engine/tree_edit.h"

struct inspection {
    struct store *store;
    struct node *node;
    struct buf path;
    bool rows_damaged;
};

static void note_fault(struct inspection *inspection, const char *fault)
{
    engine_damage(inspection->store, "%s: %s", buf_string(&inspection->path),
                  fault);
}

static int note_damage(void *context, const struct definition *definition,
                       uint32_t lane, int64_t start, int64_t end,
                       struct error *err)
{
    struct inspection *inspection = context;

    describe_damage(definition, lane, start, end, err);
    note_fault(inspection, err->text);
    inspection->rows_damaged = true;
    return 0;
}

/* Of a file that has one good head. Returns 1 if it has a flaw. */
static int inspect_file(struct inspection *inspection, struct error *err)
{
    const struct metric *metric = inspection->node->metric;
    AUTO(file_close) struct file file = { 0 };

    /* A crash left this one, and replay is to write it again. */
    if (metric->unsaved)
        return 0;
    if (metric_file_open(inspection->store->io, metric->head.id, IO_READ,
                         IO_PREAD, &file, err) < 0)
        return error_result(err);
    if (file_size(&file) != layout_size(&metric->shape->layout, &file)) {
        note_fault(inspection, "its file has the wrong size");
        return 1;
    }
    for (enum head_copy copy = HEAD_PROPER; copy <= HEAD_SPARE; copy++) {
        AUTO(image_freep) struct image *image = NULL;
        struct head head;
        const int rc =
            head_read(&file, metric->head.id, copy, &head, &image, err);

        if (rc == -EBADMSG || rc == -EIO) {
            note_fault(inspection,
                       "one copy of its head is damaged; the other is used");
            return 1;
        }
        if (rc < 0)
            return rc;
    }
    return 0;
}

static int plan_plain(struct tree_edit *change, void *context,
                      struct error *err)
{
    (void)err;
    tree_edit_node(change, context)->metric = NULL;
    return 0;
}

static int repair_headless(struct inspection *inspection, struct error *err)
{
    struct store *store = inspection->store;
    struct node *node = inspection->node;
    AUTO(image_freep) struct image *image = NULL;

    if (!node->metric->shape) {
        LOCKED(store);

        engine_report(store,
                      "%s: its definition is lost; it is now a plain directory",
                      buf_string(&inspection->path));
        return tree_edit_run(store, plan_plain, node, err);
    }
    if (metric_read_headless(store, node->metric, &image, err) < 0)
        return error_result(err);
    return metric_replace(store, node, image, false, false, err);
}

static int inspect(struct inspection *inspection, struct error *err)
{
    struct store *store = inspection->store;
    const struct salvage salvage = { note_damage, inspection };
    AUTO(image_freep) struct image *image = NULL;
    struct head head;

    engine_lock(store);
    int rc = metric_read(store, inspection->node->metric, select_everything,
                         NULL, &salvage, &head, &image, err);
    engine_unlock(store);
    if (rc == -EIO) {
        note_fault(inspection, err->text);
        return store->read_only ? 0 : repair_headless(inspection, err);
    }
    if (rc == 0)
        rc = inspect_file(inspection, err);
    if (rc < 0 || store->read_only || (rc == 0 && !inspection->rows_damaged))
        return rc;
    return metric_replace(store, inspection->node, image, head.floating, false,
                          err);
}

/* Returns how many metrics could not be read or repaired. */
static int inspect_all(struct store *store)
{
    int failures = 0;

    for (uint32_t slot = 0; slot < store->slots.count; slot++) {
        struct inspection inspection = { .store = store,
                                         .node = store->slots.nodes[slot] };
        struct error err;

        if (!inspection.node || !inspection.node->metric)
            continue;
        tree_path(inspection.node, &inspection.path);
        /* Syncing lets the old file go, so a repair needs little room. */
        if (inspect(&inspection, &err) < 0 ||
            (!store->read_only && store_sync(store, &err) < 0)) {
            note_fault(&inspection, err.text);
            failures++;
        }
        buf_free(&inspection.path);
    }
    return failures;
}

int store_check(struct io *io, bool repair,
                void (*found)(void *context, const char *line), void *context,
                struct error *err)
{
    const struct store_options options = { .settings = store_default_settings(),
                                           .report = found,
                                           .context = context,
                                           .no_threads = true };
    struct store *store;

    if (engine_open(io, &options, !repair, &store, err) < 0)
        return error_result(err);
    const int failures = inspect_all(store);
    if (repair)
        return store_close(store, err) < 0 ? error_result(err) : failures;
    const uint64_t faults = atomic_load(&store->damage_found);
    store_abandon(store);
    return faults < INT32_MAX ? (int)faults : INT32_MAX;
}
