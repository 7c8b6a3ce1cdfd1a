/* open.c: the beginning and the end of a store in memory. */
#include "store/engine/metric.h"
#include "store/upgrade/upgrade.h"

enum {
    SEGMENT_BYTES = 4 * MIB,
    MANY_DIRECTORIES = 50000, /* take too long to compare with the catalog */
};

struct store_settings store_default_settings(void)
{
    return (struct store_settings){
        .sync = SECONDS(1),
        .checkpoint = SECONDS(30 * 60),
        .hot_horizon = SECONDS(3600),
        .trash = DAYS(7),
        .tail = 2000,
        .io = IO_MMAP,
        .journal_fill = JOURNAL_FILL_ALLOCATE,
        .keep_free = SIZE_AUTO,
        .max_waiting = SIZE_AUTO,
        .max_journal = SIZE_AUTO,
        .ram_per_user = 256 * MIB,
    };
}

static struct store *store_new(struct io *io, struct store_options options)
{
    struct store *store = g_new(struct store, 1);
    const uint32_t max_segments =
        options.max_segments ? options.max_segments : MAX_JOURNAL_SEGMENTS;

    if (!options.uptime)
        options.uptime = options.clock ? options.clock : usec_uptime;
    if (!options.clock)
        options.clock = usec_now;
    if (!options.segment_bytes)
        options.segment_bytes = SEGMENT_BYTES;

    /* Zeroed, its mutexes and conditions are ready. */
    *store = (struct store){
        .io = io,
        .options = options,
        .limits.memory = (uint64_t)sysconf(_SC_PHYS_PAGES) * io->page_bytes,
        .limits.shares = g_hash_table_new(NULL, NULL),
        .children = tree_new_table(),
        .shapes = shape_new_table(),
        .segments = g_ptr_array_new_with_free_func(segment_release),
        .overlong =
            g_ptr_array_new_with_free_func((GDestroyNotify)node_release),
        .gone_from_names = g_array_new(false, false, sizeof(uint64_t)),
        .gone_from_catalog = g_array_new(false, false, sizeof(uint64_t)),
        .journal = journal_new(io, options.segment_bytes, max_segments),
        .names_generation = 1,
    };
    buf_room(&store->record, RECORD_HEADER);
    return store;
}

/* A checkpoint mends whatever was found, but on a full disk the store must open
 * without. */
static int start_writing(struct store *store, struct error *err)
{
    const struct names *names = &store->names;
    const bool is_new = names->header.length == 0;

    if (is_new && names_void(store->io, names->header, err) < 0)
        return error_result(err);
    if ((names->is_bad[0] || names->is_bad[1] || store->damage_found) &&
        store_checkpoint(store, err) < 0) {
        if (is_new || store->failure.code)
            return error_result(err);
        engine_report(store, "%s", err->text);
    }
    store->names_room = store->names.header.length;
    if (names_allot(store->io, store->names_bytes + NAMES_SLACK, 0, err) == 0)
        store->names_room = store->names_bytes + NAMES_SLACK;
    return 0;
}

static void note_old_damage(void *context, const char *line)
{
    struct store *store = context;

    engine_damage(store, "%s", line);
}

static int start(struct store *store, struct error *err)
{
    const int upgraded =
        upgrade_if_old(store->io, store->options.read_only,
                       store->options.clock(), note_old_damage, store, err);

    if (upgraded < 0 || (upgraded && store->options.read_only))
        return MIN(upgraded, 0);
    if (upgraded)
        engine_report(store, "the store is converted to format %d",
                      FORMAT_VERSION);
    if (names_read_header(store->io, &store->names, err) < 0)
        return error_result(err);
    store->catalog_is_unchecked = !upgraded && store->names.header.length > 0;
    if (engine_recover(store, err) < 0 ||
        (!store->options.read_only && start_writing(store, err) < 0))
        return error_result(err);
    if (store->nodes.count < MANY_DIRECTORIES || store->options.no_threads ||
        upgraded)
        catalog_copy_flush(store, true);
    else
        background_note(&store->agenda.catalog_stale_since,
                        &store->wake_keeper);
    return store->options.no_threads || store->options.read_only
               ? 0
               : background_start(store, err);
}

int engine_open(struct io *io, const struct store_options *options,
                struct store **out, struct error *err)
{
    struct store *store = store_new(io, *options);

    if (start(store, err) < 0) {
        store_abandon(store);
        return error_result(err);
    }
    *out = store;
    return 0;
}

int store_open(struct io *io, const struct store_options *options,
               struct store **out, struct error *err)
{
    if (engine_open(io, options, out, err) < 0)
        return error_result(err);
    if ((*out)->root)
        return 0;
    store_abandon(TAKE(*out));
    return error_set(err, EROFS,
                     "the store is of an older format: copy it, and mount the "
                     "copy once for writing to convert it");
}

void store_configure(struct store *store, const struct store_settings *settings)
{
    LOCKED(store);

    store->options.settings = *settings;
    limits_refresh(store);
    store->agenda.expire_at = usec_uptime();
    pthread_cond_signal(&store->wake_syncer);
    pthread_cond_signal(&store->wake_keeper);
}

int store_close(struct store *store, struct error *err)
{
    background_stop(store);
    const int rc = store->options.read_only ? 0 : store_checkpoint(store, err);
    store_abandon(store);
    return rc;
}

void store_abandon(struct store *store)
{
    if (!store)
        return;
    background_stop(store);

    struct metric *metric;
    struct node *node;

    for (uint64_t id = 0; (metric = roll_next(&store->metrics, &id));)
        metric_free(store, metric);
    for (uint64_t id = 0; (node = roll_next(&store->nodes, &id));) {
        node->metric = NULL;
        node_release(node);
    }
    free(store->metrics.places);
    free(store->nodes.places);
    buf_free(&store->doomed);
    buf_free(&store->record);
    buf_free(&store->undo);
    g_queue_clear_full(&store->tending, free);
    g_ptr_array_unref(store->segments);
    g_ptr_array_unref(store->overlong);
    g_array_unref(store->gone_from_names);
    g_array_unref(store->gone_from_catalog);
    g_hash_table_unref(store->children);
    g_hash_table_unref(store->shapes);
    g_hash_table_unref(store->limits.shares);
    catalog_close(store->catalog);
    journal_free(store->journal);
    free(store);
}
