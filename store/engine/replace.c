/* replace.c: giving a directory a new metric: created, imported or rewritten.
 *
 * Its file is written first, under an id that nothing refers to; one change
 * then puts it in place. A crash in between leaves a file for the next start to
 * remove. */
#include "store/engine/content.h"
#include "store/engine/tree_edit.h"

/* As RRDtool, for a metric that has neither a start nor a sample. */
#define DEFAULT_START_AGO SECONDS(10)

struct arrival {
    struct node *node;
    const struct definition *definition;
    const struct image *image; /* or NULL, for one that is created */
    struct base base;
    uint64_t earlier;
    bool to_trash;
    uint64_t *batch; /* of a restore, as for store_remove() */
    struct metric *metric;
};

static int check_arrival(const struct store *store,
                         const struct arrival *arrival, struct error *err)
{
    const struct node *node = arrival->node;

    if (!arrival->image && node->metric)
        return error_set(err, EEXIST, "it is a metric already");
    if (plan_become_metric(store, node, err) < 0)
        return error_result(err);
    return limits_admit(store, node->owner.uid, node->metric,
                        arrival->definition, err);
}

static int put_in_place(struct store *store, const struct arrival *arrival,
                        struct error *err)
{
    struct tree_edit change = { .store = store };
    struct node *node = arrival->node;

    while (tree_edit_plan(&change, err)) {
        if (check_arrival(store, arrival, err) < 0)
            return error_result(err);
        if (arrival->to_trash && node->metric)
            plan_to_trash(&change, node, arrival->batch);

        struct edit *edit = tree_edit_node(&change, node);
        change.newborn = edit->metric = arrival->metric;
        change.replaces = arrival->image != NULL;
        change.grows = !node->metric;
        if (!node->metric)
            edit->modified = change.now;
    }
    return change.result;
}

/* Unlocked. A file with nothing in it is not worth a sync: a fold makes it
 * again if it must. */
static int make_file(struct store *store, const struct arrival *arrival,
                     uint64_t position, struct error *err)
{
    struct metric *metric = arrival->metric;
    AUTO(metric_file_close)
    struct metric_file file = metric_file_of(store, metric);

    file.entry.base.file = metric->id;
    int rc = metric_file_open(&file, IO_CREATE, IO_PREAD, err);
    if (rc == 0 && arrival->image) {
        if (metric_file_add(&file, arrival->image, position, err) < 0)
            rc = error_result(err);
        else if ((rc = file_sync(file.file)) < 0 ||
                 (rc = store->io->sync_names(store->io)) < 0)
            error_format_system(err, -rc, "sync the new file");
    }
    if (rc < 0)
        metric_file_remove(store->io, &file.entry.base);
    else
        metric->base = file.entry.base;
    return rc;
}

/* Unlocked. keep_free is for what `grows`, as a restore does by all that it
 * sends to the trash; erasing must work on a full disk. */
static int make_base(struct store *store, const struct arrival *arrival,
                     bool grows, uint64_t position, struct error *err)
{
    struct metric *metric = arrival->metric;

    if (metric_is_on_disk(metric)) {
        if (grows && store_may_grow(store, metric_bytes(metric), err) < 0)
            return error_result(err);
        return arrival->image || !metric->base.thin
                   ? make_file(store, arrival, position, err)
                   : 0;
    }
    if (!arrival->image || arrival->definition->mode != MODE_RAM)
        return 0;
    metric->memory = g_new(struct in_memory, 1);
    *metric->memory = (struct in_memory){ image_clone(arrival->image),
                                          { .width = metric->fresh.width } };
    return metric->memory->base ? 0 : error_no_memory(err);
}

static struct metric *metric_for(struct store *store,
                                 const struct arrival *arrival)
{
    AUTO(buf_free) struct buf bytes = { 0 };
    struct metric_entry entry = metric_entry_for(arrival->definition, &bytes);

    entry.id = store->next_id++;
    entry.earlier = arrival->earlier;
    entry.changed = store->options.clock();
    entry.base = arrival->base;

    struct metric *metric = metric_new(store, &entry);
    assert(metric);
    if (arrival->image)
        metric_set_gist(metric, arrival->image);
    return metric;
}

static int arrive(struct store *store, struct arrival *arrival,
                  struct error *err)
{
    LOCKED(store);
    const struct metric *before = arrival->node->metric;

    if (engine_usable(store, err) < 0 || check_arrival(store, arrival, err) < 0)
        return error_result(err);

    struct metric *metric = arrival->metric = metric_for(store, arrival);
    const bool grows = !before || arrival->batch ||
                       metric_bytes(before) < metric_bytes(metric);
    const uint64_t position = store->tail;

    engine_unlock(store);
    int rc = make_base(store, arrival, grows, position, err);

    /* The files of removed metrics go only with a sync. */
    if (is_out_of_space(rc) && (rc = store_sync(store, err)) == 0)
        rc = make_base(store, arrival, grows, position, err);
    engine_lock(store);
    if (rc == 0)
        rc = put_in_place(store, arrival, err);
    if (rc < 0) {
        metric_discard(store, metric);
        return rc;
    }
    store->limits.claimed += limits_claim_of(metric, metric->changed);
    hot_schedule(store, metric, UINT64_MAX);
    if (!before) {
        limits_note_new(store, arrival->node);
        limits_refresh(store);
    }
    return 0;
}

int store_create(struct store *store, struct node *node,
                 const struct definition *definition, usec start,
                 enum allotment allotment, struct error *err)
{
    const usec now = SECONDS(usec_seconds(store->options.clock()));
    struct arrival arrival = {
        .node = node,
        .definition = definition,
        .base = { .until = start ? start : now - DEFAULT_START_AGO,
                  .floating = !start,
                  .thin = allotment == ALLOT_AS_IT_FILLS },
    };

    if (start < 0 || start > USEC_LATEST)
        return error_set(err, ERANGE, "the start is out of range");
    return arrive(store, &arrival, err);
}

/* Unlocked, so that other metrics go on meanwhile. This one's samples still
 * wait, which keeps them all in order. */
static void announce_news(struct store *store, const struct arrival *arrival)
{
    struct cursor in = sample_log_cursor(arrival->image->news);
    struct value inputs[MAX_SOURCES];

    for (usec time;
         sample_unpack(&in, &time, inputs, arrival->definition->input_count);) {
        LOCKED(store);

        if (arrival->node->metric == arrival->metric)
            take_announce(store, arrival->node, time, inputs, false);
    }
}

static int replace(struct store *store, struct arrival arrival,
                   struct error *err)
{
    const struct image *image = arrival.image;

    arrival.definition = image->definition;
    arrival.base.until = image->state->last_update;

    /* A head that could not be read back would lose the metric. */
    if (state_check(image->definition, image->state, err) < 0 ||
        arrive(store, &arrival, err) < 0)
        return error_result(err);
    if (image->news)
        announce_news(store, &arrival);
    return 0;
}

/* It stays what it was, as far as the image lets it. */
static struct arrival successor(struct node *node,
                                const struct metric_entry *entry,
                                const struct image *image)
{
    const bool floats = entry->base.floating && !image->state->sampled &&
                        image->state->last_update == entry->base.until;

    return (struct arrival){ node, .image = image,
                             .base = { .floating = floats,
                                       .thin = entry->base.thin },
                             .earlier = entry->earlier };
}

int metric_repair(struct store *store, struct node *node,
                  const struct image *image, struct error *err)
{
    const struct metric_entry entry = metric_entry_of(node->metric);

    return replace(store, successor(node, &entry, image), err);
}

static int supplant(struct store *store, struct arrival arrival,
                    struct error *err)
{
    LOCKED(store);

    arrival.to_trash = true;
    node_hold(store, arrival.node);
    engine_unlock(store);
    const int rc = replace(store, arrival, err);
    engine_lock(store);
    node_let_go(store, arrival.node);
    return rc;
}

int store_replace(struct store *store, struct node *node,
                  const struct image *image, struct error *err)
{
    return supplant(store, (struct arrival){ node, .image = image }, err);
}

/* ---- Rewriting ---- */

/* Unlocked. Reads the whole metric. A leap in its tail may *hide* rows that its
 * base still has, and a new file would not: then it also gives it as it was. */
static int read_whole(struct content *content, usec patience,
                      struct image **out, struct image **hidden,
                      struct error *err)
{
    AUTO(image_freep) struct image *before = NULL;

    if (content_fold(content, select_everything, NULL, out, err) < 0)
        return error_result(err);

    const size_t ripe = content_count_ripe(content, patience);
    if (ripe == content->tail.log.count ||
        content->store->options.drops_hidden_rows)
        return 0;
    tail_cut_to(&content->tail, ripe);
    if (content_fold(content, select_everything, NULL, &before, err) < 0)
        return error_result(err);
    if (image_has_rows_older_than(before, (*out)->state->last_update))
        *hidden = TAKE(before);
    return 0;
}

/* Drops the lock. */
static int read_and_rewrite(struct store *store, struct node *node,
                            store_rewrite_fn *rewrite, void *context,
                            struct error *err)
{
    AUTO(image_freep) struct image *image = NULL, *hidden = NULL;
    const usec patience = store->options.settings.trash;
    struct content content;

    engine_give_way(store);
    if (tree_require_metric(node, err) < 0)
        return error_result(err);
    int rc = content_begin(store, node->metric, &content, err);
    if (rc >= 0)
        rc = read_whole(&content, patience, &image, &hidden, err);
    content_end(&content);
    if (rc < 0)
        return rc;

    const usec last_update = image->state->last_update;
    engine_unlock(store);
    rc = rewrite ? rewrite(context, &image, err) : REWRITE_LOSSLESS;
    if (rc > REWRITE_NOTHING) {
        struct arrival arrival = successor(node, &content.entry, image);

        const bool hides = hidden && image->state->last_update >= last_update;

        arrival.to_trash = rc == REWRITE_LOSSY || hides;
        if (hides ||
            (arrival.to_trash && image->state->last_update > last_update))
            arrival.earlier = content.entry.id;
        rc = replace(store, arrival, err);
    }
    engine_lock(store);
    return rc;
}

int store_rewrite(struct store *store, struct node *node,
                  store_rewrite_fn *rewrite, void *context, struct error *err)
{
    LOCKED(store);

    node_hold(store, node);
    const int rc = read_and_rewrite(store, node, rewrite, context, err);
    node_let_go(store, node);
    return rc;
}

/* ---- Restoring ---- */

/* If it is ahead of the clock, what winding it back needs comes first, and so
 * goes to the trash. */
static int bring_back(struct store *store, struct arrival arrival,
                      struct store *backup, struct metric *original,
                      struct error *err)
{
    AUTO(image_freep) struct image *image = NULL, *hidden = NULL;
    struct content content;

    engine_lock(backup);
    int rc = content_begin(backup, original, &content, err);
    if (rc >= 0)
        rc = read_whole(&content, store->options.settings.trash, &image,
                        &hidden, err);
    content_end(&content);

    struct metric *earlier = content_earlier(&content);

    engine_unlock(backup);
    if (rc < 0)
        return rc;

    const bool is_ahead = (hidden || earlier) &&
                          image->state->last_update > store->options.clock();

    arrival.image = hidden;
    if (is_ahead &&
        (hidden ? supplant(store, arrival, err)
                : bring_back(store, arrival, backup, earlier, err)) < 0)
        return error_result(err);

    struct arrival own = successor(arrival.node, &content.entry, image);

    own.batch = arrival.batch;
    engine_lock(store);
    own.earlier = is_ahead && own.node->metric ? own.node->metric->id : 0;
    engine_unlock(store);
    return supplant(store, own, err);
}

int store_restore(struct store *store, struct node *node, struct store *backup,
                  struct node *original, uint64_t *batch, struct error *err)
{
    AUTO(buf_free) struct buf run = { 0 };
    struct posting last = { 0 };

    assert(backup->options.read_only);
    if (bring_back(store, (struct arrival){ node, .batch = batch }, backup,
                   original->metric, err) < 0)
        return error_result(err);
    for (; store_postings(backup, original, last.number, UINT64_MAX, 1, &run);
         buf_clear(&run)) {
        struct cursor in = cursor_over(run.data, run.size);

        posting_next(&in, &last);
        if (store_post(store, node, &run, err) < 0)
            return error_result(err);
    }
    return 0;
}

/* ---- More sources ---- */

static int change_shape(struct store *store, struct node *node,
                        const struct metric *metric, struct shape *shape,
                        struct error *err)
{
    struct tree_edit change = { .store = store };

    while (tree_edit_plan(&change, err)) {
        if (node->metric != metric)
            return error_set(err, ENOENT, "the metric was removed");
        if (limits_admit(store, node->owner.uid, metric, shape->definition,
                         err) < 0)
            return error_result(err);
        change.widened = tree_edit_node(&change, node)->metric;
        change.wider = shape;
    }
    return change.result;
}

static int widen(struct store *store, struct node *node,
                 const struct source *sources, size_t count, struct error *err)
{
    const struct metric *metric = node->metric;
    const struct definition *narrow = metric->shape->definition;
    AUTO(definition_discardp)
    struct definition *wide = definition_clone(narrow);
    const uint64_t bytes = metric_bytes(metric);

    for (size_t i = 0; i < count; i++)
        if (definition_find_source(wide, sources[i].name,
                                   strlen(sources[i].name)) < 0 &&
            definition_add_source(wide, &sources[i], err) < 0)
            return error_result(err);
    if (wide->source_count == narrow->source_count)
        return 0;
    wide->spreads = g_memdup2(narrow->spreads,
                              narrow->spread_count * sizeof *narrow->spreads);
    wide->spread_count = narrow->spread_count;
    if (definition_seal(wide, err) < 0)
        return error_result(err);

    /* The tail would fold into other numbers: see rest_of_step(). */
    if (wide->kind->has_heartbeat &&
        wide->has_fixed_heartbeats != narrow->has_fixed_heartbeats)
        return error_set(err, EINVAL,
                         "the first fixed heartbeat takes a new definition");

    const uint64_t more = bytes / narrow->source_count *
                          (wide->source_count - narrow->source_count);
    struct shape *shape = shape_of(store, wide);

    engine_unlock(store);
    int rc = store_may_grow(store, more, err);
    engine_lock(store);
    if (rc == 0 && (rc = change_shape(store, node, metric, shape, err)) == 0)
        store->limits.claimed += more;
    shape_release(store, shape);
    return rc;
}

int store_add_sources(struct store *store, struct node *node,
                      const struct source *sources, size_t count,
                      struct error *err)
{
    LOCKED(store);

    node_hold(store, node);
    const int rc = tree_require_metric(node, err) < 0
                       ? error_result(err)
                       : widen(store, node, sources, count, err);
    node_let_go(store, node);
    return rc;
}
