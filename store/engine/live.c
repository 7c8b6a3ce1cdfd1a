/* live.c: advancing a loaded metric by one sample, new or replayed. */
#include "store/base/inlining.h"
#include "store/engine/metric.h"

enum {
    FIRST_ROWS = 2,
    FEW_STEPS = 16,
    QUICK_CELLS = 1 << 15, /* are made in a fraction of a millisecond */
};

/* Returns the time before which a sample finds room for its rows, as one at
 * `time` then does; or 0 without memory. */
OUT_OF_LINE usec reserve_rows(struct image *live, usec last_update, usec time)
{
    const struct definition *definition = live->definition;
    int64_t until = usec_seconds(USEC_LATEST);

    for (uint32_t i = 0; i < definition->archive_count; i++) {
        const struct archive *archive = &definition->archives[i];
        const int64_t newest = row_newest(definition, i, last_update);
        struct ring *ring = &live->rings[i];
        const int64_t needed =
            ring->count + row_newest(definition, i, time) - newest;
        const int64_t ample = needed + ring->count + FIRST_ROWS;

        if (function_is_seasonal(archive->function))
            continue;
        if (needed > ring->capacity && ring->capacity < archive->rows &&
            !ring_reserve(ring, definition->source_count,
                          ample < archive->rows ? (uint32_t)ample
                                                : archive->rows))
            return 0;
        const int64_t overflow = (newest + ring->capacity - ring->count + 1) *
                                 row_seconds(definition, i);
        if (ring->capacity < archive->rows && overflow < until)
            until = overflow;
    }
    return SECONDS(until);
}

/* With no lane to push them out, the older half goes when the budget is full.
 */
static void trim_samples(struct image *live)
{
    struct value values[MAX_SOURCES];
    struct sample_log *log = &live->samples;
    struct cursor in = sample_log_cursor(log);
    usec time;

    while (in.left > live->definition->samples_budget / 2 &&
           sample_unpack(&in, &time, values, live->definition->input_count))
        log->count--;
    memmove(log->bytes.data, in.at, in.left);
    log->bytes.size = in.left;
}

static bool keeps_samples(const struct definition *definition)
{
    return definition->samples_budget > 0 && definition->mode != MODE_NONE;
}

static bool lacks_sample_room(const struct image *live)
{
    const struct buf *bytes = &live->samples.bytes;

    return keeps_samples(live->definition) &&
           bytes->capacity - bytes->size <
               SAMPLE_PACKED_MAX(live->definition->input_count);
}

OUT_OF_LINE int reserve(struct store *store, struct metric *metric,
                        usec last_update, usec time, struct error *err)
{
    struct image *live = metric->live;
    struct buf *samples = &live->samples.bytes;
    const usec until = reserve_rows(live, last_update, time);

    if (lacks_sample_room(live))
        buf_grow(samples, SAMPLE_PACKED_MAX(live->definition->input_count));
    samples->failure = 0;
    /* Until its first sample is taken, a floating metric has no place in time.
     */
    metric->room_until = metric->head.floating ? 0 : until;
    metric_account(store, metric);
    if (store->counters.waiting_bytes > store->options.max_waiting_bytes / 2)
        pthread_cond_signal(&store->wake_keeper);
    return until && !lacks_sample_room(live) ? 0 : error_no_memory(err);
}

int live_prepare(struct store *store, struct metric *metric,
                 const struct sample *sample, struct pending *out,
                 struct error *err)
{
    struct image *live = metric->live;
    const struct definition *definition = live->definition;
    const struct state *state = live->state;

    if (metric->head.floating) {
        state = out->first_state = state_new(definition, 0);
        if (!state)
            return error_no_memory(err);
        if (sample->time > 0 && sample->time <= USEC_LATEST)
            state_begin(definition, out->first_state, sample->time);
    }
    out->time = sample->time;
    const int rc = consolidate_check(definition, state, sample, store->inputs,
                                     &out->inputs, err);
    if (rc != 0 || definition->mode == MODE_NONE)
        return rc;
    if (sample->time < metric->room_until && !lacks_sample_room(live))
        return 0;
    return reserve(store, metric, state->last_update, sample->time, err);
}

bool live_is_far_behind(const struct metric *metric, usec time)
{
    const struct definition *definition = metric->live->definition;
    const usec last_update = metric->live->state->last_update;
    int64_t rows = 0;

    if (time <= last_update + SECONDS(definition->step) * FEW_STEPS ||
        metric->head.floating || definition->mode == MODE_NONE)
        return false;
    for (uint32_t i = 0; i < definition->archive_count; i++) {
        const int64_t passed =
            usec_seconds(time - last_update) / row_seconds(definition, i);

        rows += passed < definition->archives[i].rows
                    ? passed
                    : definition->archives[i].rows;
    }
    return rows * definition->source_count > QUICK_CELLS;
}

int live_prepare_ahead(struct store *store, struct metric *metric,
                       struct pending *pending, struct sample_outcome *outcome,
                       struct error *err)
{
    if (!metric->live)
        return 0;
    const usec last_update = metric->live->state->last_update;
    if (reserve(store, metric, last_update, last_update, err) < 0)
        return error_result(err);
    struct image *ahead = pending->ahead = image_clone(metric->live);

    engine_unlock(store);
    const bool has_room =
        ahead && reserve_rows(ahead, last_update, pending->time);
    if (has_room)
        consolidate_apply(ahead->definition, ahead->state, pending->time,
                          pending->inputs, ahead->rings, outcome);
    engine_lock(store);
    return has_room ? 0 : error_no_memory(err);
}

static void catch_up_with(struct store *store, struct metric *metric,
                          struct image *ahead)
{
    image_swap(metric->live, ahead);
    sample_log_swap(&metric->live->samples, &ahead->samples); /* has room */
    metric->room_until = 0;
    metric_account(store, metric);
}

static void start_afresh(struct metric *metric, struct state *state)
{
    struct image *live = metric->live;

    for (uint32_t i = 0; i < live->definition->archive_count; i++)
        live->rings[i].count = 0;
    free(live->state);
    live->state = state;
    metric->head.kept_since = state->last_update;
    metric->head.floating = false;
}

void live_apply(struct store *store, struct metric *metric,
                struct pending *pending, usec now,
                struct sample_outcome *outcome)
{
    struct image *live = metric->live;
    const struct definition *definition = live->definition;
    const struct stamp stamp = engine_tick(store, now);

    if (pending->first_state)
        start_afresh(metric, TAKE(pending->first_state));
    if (pending->ahead)
        catch_up_with(store, metric, pending->ahead);
    else
        consolidate_apply(definition, live->state, pending->time,
                          pending->inputs, live->rings, outcome);
    if (keeps_samples(definition))
        sample_log_add(&live->samples, pending->time, pending->inputs,
                       definition->input_count);
    if (mode_is_on_disk(definition->mode))
        metric_mark_unsaved(store, metric);
    else if (live->samples.bytes.size > definition->samples_budget)
        trim_samples(live);
    metric->head.changed = stamp.time;
    metric->node->content = stamp;
    tree_touch(metric->node, stamp);

    /* Or `find -mtime +30 -delete` would take it for abandoned. */
    if (now - metric->node->modified > DAYS(1)) {
        metric->node->modified = now;
        tree_mark_stale(store, metric->node, STALE_BOTH);
    }
}
