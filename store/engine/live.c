/* live.c: advancing a loaded metric by one sample, new or replayed. */
#include "store/engine/metric.h"

enum {
    FIRST_ROWS = 2
};

static bool reserve_rows(struct image *live, usec last_update, usec time,
                         bool *grew)
{
    const struct definition *definition = live->definition;
    const int64_t seconds = (time - last_update) / USEC_PER_SECOND;
    const int64_t steps =
        seconds < definition->step ? 0 : seconds / definition->step;

    for (uint32_t i = 0; i < definition->archive_count; i++) {
        const struct archive *archive = &definition->archives[i];
        struct ring *ring = &live->rings[i];

        if (steps < ring->capacity - ring->count ||
            ring->capacity == archive->rows ||
            function_is_seasonal(archive->function))
            continue;
        const int64_t due = steps / archive->steps + 1;
        if (due <= ring->capacity - ring->count)
            continue;
        int64_t rows = ring->count + ring->count / 2 + due + FIRST_ROWS;
        if (rows > archive->rows)
            rows = archive->rows;
        *grew = true;
        if (!ring_reserve(ring, definition->source_count, (uint32_t)rows))
            return false;
    }
    return true;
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

static bool reserve_sample(struct image *live, bool *grew)
{
    struct buf *bytes = &live->samples.bytes;
    const size_t capacity = bytes->capacity;
    const bool reserved =
        buf_room(bytes, SAMPLE_PACKED_MAX(live->definition->input_count));

    bytes->failure = 0;
    *grew |= bytes->capacity != capacity;
    return reserved;
}

int live_prepare(struct store *store, struct metric *metric,
                 const struct sample *sample, struct pending *out,
                 struct error *err)
{
    struct image *live = metric->live;
    const struct definition *definition = live->definition;
    const struct state *state = live->state;
    bool grew = false;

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

    const bool reserved =
        reserve_rows(live, state->last_update, sample->time, &grew) &&
        (!keeps_samples(definition) || reserve_sample(live, &grew));
    if (grew) {
        metric_account(store, metric);
        if (store->counters.waiting_bytes >
            store->options.max_waiting_bytes / 2)
            pthread_cond_signal(&store->wake_keeper);
    }
    return reserved ? 0 : error_no_memory(err);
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
    consolidate_apply(definition, live->state, pending->time, pending->inputs,
                      live->rings, outcome);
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
}
