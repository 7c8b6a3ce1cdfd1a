/* append.c: the write path: check, journal, advance. */
#include "store/base/inlining.h"
#include "store/engine/metric.h"

#define LONG_GAP DAYS(7)

struct append {
    struct node *node;
    const struct sample *sample;
    usec now;
    struct sample_outcome *outcome;
    bool may_wait, caught_up, kept_copy;
};

enum {
    AGAIN = 1 /* the lock was dropped */
};

static int again_unless(int rc)
{
    return rc < 0 ? rc : AGAIN;
}

static int would_wait(struct error *err)
{
    return error_set(err, EWOULDBLOCK, "the sample has to wait");
}

/* A wrong clock looks like this, and would push most of the history out. */
static bool is_long_gap(const struct image *live, usec time)
{
    const struct definition *definition = live->definition;
    const usec gap = time - live->state->last_update;

    if (gap <= LONG_GAP || !live->state->sampled ||
        !mode_is_on_disk(definition->mode))
        return false;
    for (uint32_t i = 0; i < definition->archive_count; i++)
        if (usec_seconds(gap) <=
            row_seconds(definition, i) * definition->archives[i].rows / 2)
            return false;
    return true;
}

static int same_again(void *context, struct image **image, struct error *err)
{
    (void)context;
    (void)image;
    (void)err;
    return REWRITE_LOSSY;
}

/* Room permitting: the sample matters more than the copy. */
static void keep_copy(struct store *store, struct node *node)
{
    struct error ignored;

    engine_unlock(store);
    store_rewrite(store, node, same_again, NULL, &ignored);
    engine_lock(store);
}

/* The record holds the distance to the sample before, by which replay can tell
 * that one is missing. */
static int journal_sample(struct store *store, const struct metric *metric,
                          const struct pending *pending, struct error *err)
{
    const struct image *live = metric->live;
    const usec distance =
        metric->head.floating ? 0 : pending->time - live->state->last_update;
    uint8_t *end = store->record + RECORD_HEADER;

    end = varint_store(end, metric->head.id);
    end = varint_store(end, (uint64_t)distance);
    end = sample_pack(end, pending->time, pending->inputs,
                      live->definition->input_count);
    return engine_commit(store, RECORD_SAMPLE, store->record,
                         (size_t)(end - store->record), err);
}

void node_announce(struct store *store, const struct node *node,
                   const struct definition *definition,
                   const struct pending *pending, bool repeated)
{
    if (!store->options.observe)
        return;
    const struct store_event event = {
        .node = node,
        .node_id = node->id,
        .names_generation = store_names_generation(store),
        .definition = definition,
        .time = pending->time,
        .inputs = pending->inputs,
        .repeated = repeated,
    };
    store->options.observe(store->options.context, &event);
}

static int commit(struct store *store, struct append *append,
                  struct pending *pending, struct error *err)
{
    struct metric *metric = append->node->metric;
    const int rc = metric->live->definition->mode == MODE_DISK
                       ? journal_sample(store, metric, pending, err)
                       : 0;

    if (rc == -EAGAIN)
        return append->may_wait ? again_unless(engine_make_room(store, err))
                                : would_wait(err);
    if (rc < 0)
        return rc;
    live_apply(store, metric, pending, append->now, append->outcome);
    store->counters.samples++;
    return 0;
}

static int take(struct store *store, struct append *append, struct error *err)
{
    struct metric *metric = append->node->metric;
    AUTO(pending_free) struct pending pending = { 0 };
    int rc = live_prepare(store, metric, append->sample, &pending, err);

    if (rc < 0)
        return rc;
    append->outcome->warning = WARNING_NONE;
    append->outcome->repeated = rc == SAMPLE_REPEATED;
    if (rc != SAMPLE_REPEATED && (rc = commit(store, append, &pending, err)))
        return rc;
    node_announce(store, append->node, metric->live->definition, &pending,
                  append->outcome->repeated);
    return 0;
}

/* Makes the rows of a gap with the lock dropped, while only this metric's
 * writers and checkpoint wait. */
OUT_OF_LINE int take_after_gap(struct store *store, struct append *append,
                               struct error *err)
{
    struct node *node = append->node;
    struct metric *metric = node->metric;
    const struct definition *definition = metric->live->definition;
    AUTO(pending_free)
    struct pending pending = { .time = append->sample->time };
    struct value scratch[MAX_SOURCES];
    int rc = consolidate_check(definition, metric->live->state, append->sample,
                               scratch, &pending.inputs, err);

    if (rc < 0 || !append->may_wait)
        return rc < 0 ? rc : would_wait(err);
    if (!append->kept_copy && is_long_gap(metric->live, pending.time)) {
        append->kept_copy = true;
        keep_copy(store, node);
        return AGAIN;
    }
    *append->outcome = (struct sample_outcome){ 0 };
    node->rewriting = true;
    metric_begin_reading(store, metric);
    rc = live_prepare_ahead(store, metric, &pending, append->outcome, err);
    node->rewriting = false;
    pthread_cond_broadcast(&store->released);

    const bool in_place = node->metric == metric && metric->live;
    metric_end_reading(store, metric);
    if (rc < 0 || !in_place)
        return again_unless(rc);
    rc = commit(store, append, &pending, err);
    if (rc == 0)
        node_announce(store, node, definition, &pending, false);
    return rc;
}

static bool is_behind(const struct store *store)
{
    return store->counters.waiting_bytes > store->options.max_waiting_bytes;
}

static int attempt(struct store *store, struct append *append,
                   struct error *err)
{
    struct metric *metric = append->node->metric;

    if (store->failure.code)
        return engine_usable(store, err);
    if (tree_require(append->node, err) < 0)
        return error_result(err);
    if (!append->may_wait && (append->node->rewriting ||
                              (metric && !metric->live) || is_behind(store)))
        return would_wait(err);
    if (append->node->rewriting) {
        engine_wait(store);
        return AGAIN;
    }
    if (!metric)
        return error_set(err, ENODATA, "not a metric");
    if (metric->strikes >= MAX_STRIKES)
        return error_set(err, EIO,
                         "its file cannot be written; see the daemon's log");
    if (!metric->live)
        return again_unless(metric_load(store, metric, err));
    if (is_behind(store) && !append->caught_up) {
        append->caught_up = true;
        return again_unless(engine_catch_up(store, err));
    }
    if (live_is_far_behind(metric, append->sample->time) ||
        is_long_gap(metric->live, append->sample->time))
        return take_after_gap(store, append, err);
    return take(store, append, err);
}

int store_append(struct store *store, struct node *node,
                 const struct sample *sample, usec now,
                 struct sample_outcome *outcome, struct error *err)
{
    struct append append = { node, sample, now, outcome, .may_wait = true };
    int rc;
    LOCKED(store);

    do
        rc = attempt(store, &append, err);
    while (rc == AGAIN);
    return rc;
}

int store_try_append(struct store *store, struct node *node,
                     const struct sample *sample, usec now,
                     struct sample_outcome *outcome, struct error *err)
{
    struct append append = { node, sample, now, outcome, .may_wait = false };
    LOCKED(store);

    return attempt(store, &append, err);
}
