/* take.c: the write path: check, append, journal.
 *
 * Samples go in *batches*, of which each is one record of the journal. A sample
 * is judged by the one before it, so each goes into its metric at once, and all
 * come out again if the journal will not have the record. The lock is held
 * throughout. A batch ends before any sample that is unusual. */
#include "store/codec/bits.h"
#include "store/engine/metric.h"

enum {
    BATCH_SAMPLES = 64,
    CACHE_LINE = 64,

    /* What stage() may return, besides SAMPLE_REPEATED and LATE_UNPREPARED. */
    NODE_HELD = LATE_UNPREPARED + 1,
};

/* A sample that is in its metric, and what it takes to get it out again. */
struct staged {
    struct node *node;
    usec time;
    const struct value *inputs; /* or NULL: they follow the gist in `undo` */
    size_t fresh_bytes;
    bool rates_lag;
    bool is_news; /* for the observer: the latest sample, or a further part of
                     it */
};

/* Of the last sample in a record: where it is, and its three strides. */
struct last_record {
    uint64_t id, time;
    uint64_t strides[3];
};

struct batch {
    struct store *store;
    usec now;
    bool may_wait;
    struct sample_outcome *outcome;
    struct late late;
    size_t count;
    struct last_record trend;
    struct staged staged[BATCH_SAMPLES];
};

static bool has_news(const struct sample_outcome *outcome)
{
    return outcome->warning != WARNING_NONE || outcome->stale_rows > 0;
}

static void clear_news(struct sample_outcome *outcome)
{
    outcome->warning = WARNING_NONE;
    outcome->stale_rows = 0;
}

/* ---- A metric, for a writer and for replay ---- */

/* Returns where the sample's note begins; it ends with the fresh ones. */
SPECIALIZED const uint8_t *add(struct store *store, struct metric *metric,
                               usec time, struct value note,
                               const struct value *inputs,
                               struct sample_outcome *outcome)
{
    const struct definition *definition = metric->shape->definition;
    const struct buf *fresh = &metric->fresh.log.bytes;
    const size_t capacity = fresh->capacity;
    struct state *gist = metric->gist;

    if (unlikely(state_makes_way(
            definition, gist, metric->base.floating,
            &(struct sample){ .time = time, .old = OLD_MERGE })))
        gist->last_update = state_start_for(definition, time);
    metric->rates_lag =
        time <= gist->last_update && !definition->kind->any_order;
    consolidate_note(definition, gist, time, inputs, outcome);
    if (unlikely(metric->swings))
        swings_note(metric, metric->rates_lag);
    if (unlikely(definition->mode == MODE_NONE))
        return NULL;

    const uint8_t *values = tail_add(&metric->fresh, time, note, inputs);
    store->counters.waiting_bytes += fresh->capacity - capacity;
    if (unlikely(metric->desk))
        desk_note(store, metric->desk, values - sizeof(le64),
                  (size_t)(fresh->data + fresh->size - (const char *)values) +
                      sizeof(le64));
    return values;
}

OUT_OF_LINE void wake(struct store *store, struct metric *metric)
{
    metric->active = true;
    metric->stale |= metric_is_on_disk(metric);
    store->counters.active_metrics++;
    if (hot_is_near(store, metric))
        hot_schedule(store, metric, 0);
}

static void count_in(struct store *store, struct metric *metric, usec changed)
{
    metric->taken++;
    metric->changed = changed;
    if (unlikely(!metric->active))
        wake(store, metric);
}

/* ---- The journal's record ----
 *
 * A sample has three *strides*: how far its metric's id and its time are from
 * those of the sample before; and the distance to its metric's last sample, by
 * which replay can tell that one is missing. They seldom change. So it begins
 * with a number whose low bits tell which have, and whether it has a note, and
 * whose others are the size of its values. Then come those strides and values.
 */

enum {
    STRIDE_ID,
    STRIDE_TIME,
    STRIDE_DISTANCE,
    STRIDES,
    HAS_NOTE = 1 << STRIDES,
    SIZE_SHIFT = STRIDES + 1,
};

/* Whole seconds are short. */
static uint64_t pack_stride(usec stride)
{
    return stride % USEC_PER_SECOND
               ? fold_sign((uint64_t)stride) << 1 | 1
               : fold_sign((uint64_t)(stride / USEC_PER_SECOND)) << 1;
}

static uint64_t get_stride(struct cursor *in)
{
    const uint64_t n = get_digits(in);

    return unfold_sign(n >> 1) * (n & 1 ? 1 : USEC_PER_SECOND);
}

static void record_sample(struct batch *batch, const struct metric *metric,
                          usec time, usec distance, const uint8_t *values)
{
    struct last_record *trend = &batch->trend;
    const struct buf *fresh = &metric->fresh.log.bytes;
    const uint64_t strides[STRIDES] = { metric->id - trend->id,
                                        (uint64_t)time - trend->time,
                                        (uint64_t)distance };
    const bool has_note = *values != VALUE_TAG_UNKNOWN;
    const size_t size =
        (size_t)(fresh->data + fresh->size - (const char *)values) - !has_note;
    struct buf *record = &batch->store->record;
    uint8_t *const room =
        (uint8_t *)buf_room(record, (STRIDES + 1) * VARINT_MAX + size);
    uint8_t *at =
        varint_store(room, size << SIZE_SHIFT | (has_note ? HAS_NOTE : 0));

    for (unsigned i = 0; i < STRIDES; i++) {
        if (strides[i] != trend->strides[i]) {
            *room |= (uint8_t)(1 << i);
            at = varint_store(
                at, pack_stride((usec)(trend->strides[i] = strides[i])));
        }
    }
    record->size +=
        (size_t)((uint8_t *)mempcpy(at, values + !has_note, size) - room);
    trend->id = metric->id;
    trend->time = (uint64_t)time;
}

/* If the record of the sample before was lost, its interval is unknown, and not
 * filled in from this one. */
static void make_up_for_loss(struct store *store, struct metric *metric,
                             usec before, usec now)
{
    const struct definition *definition = metric->shape->definition;
    const struct state *gist = metric->gist;
    struct value breaks[MAX_SOURCES];

    if (gist->sampled ? before <= gist->last_update
                      : before == gist->last_update)
        return;
    consolidate_breaks(definition, breaks);
    if (definition->tracked_count && gist->sampled &&
        gist->last_update + 1 < before) {
        add(store, metric, gist->last_update + 1, (struct value){ 0 }, breaks,
            NULL);
        count_in(store, metric, now);
    }
    add(store, metric, before, (struct value){ 0 }, breaks, NULL);
    count_in(store, metric, now);
}

static bool is_a_time(uint64_t time)
{
    return time >= USEC_EARLIEST && usec_is_valid((usec)time);
}

void take_replay(struct store *store, struct cursor record, usec now)
{
    struct value values[1 + MAX_SOURCES];

    for (struct last_record trend = { 0 }; record.left > 0;) {
        const uint64_t head = get_digits(&record);

        for (unsigned i = 0; i < STRIDES; i++)
            if (head >> i & 1)
                trend.strides[i] = get_stride(&record);

        const uint64_t time = trend.time += trend.strides[STRIDE_TIME];
        const uint64_t before = time - trend.strides[STRIDE_DISTANCE];
        const size_t size = (size_t)MIN(head >> SIZE_SHIFT, record.left);
        struct cursor in = cursor_over(get_bytes(&record, size), size);
        struct metric *metric =
            roll_find(&store->metrics, trend.id += trend.strides[STRIDE_ID]);
        bool valid = metric && metric->shape->definition->mode == MODE_DISK &&
                     !metric->shape->definition->view && is_a_time(time);

        values[0] = (struct value){ 0 };
        for (uint32_t i = !(head & HAS_NOTE); valid && i <= metric->fresh.width;
             i++)
            valid = sample_unpack_value(&in, &values[i]) && !in.overrun;
        if (!valid)
            continue;
        if (before < time && is_a_time(before))
            make_up_for_loss(store, metric, (usec)before, now);
        add(store, metric, (usec)time, values[0], values + 1, NULL);
        count_in(store, metric, now);
        store->fresh_samples++;
    }
}

/* ---- A batch ---- */

void take_announce(struct store *store, const struct node *node, usec time,
                   const struct value *inputs, bool repeated)
{
    if (!store->options.observe)
        return;
    const struct store_event event = {
        .node = node,
        .names_generation = store_names_generation(store),
        .definition = node->metric->shape->definition,
        .time = time,
        .inputs = inputs,
        .repeated = repeated,
    };
    store->options.observe(store->options.context, &event);
}

/* For a sample that is not simply later than the last. */
OUT_OF_LINE int judge(struct batch *batch, const struct addressed *one,
                      int checked, const struct value **inputs,
                      struct value *note, struct error *err)
{
    struct store *store = batch->store;
    const struct metric *metric = one->node->metric;

    if (checked == SAMPLE_REPEATED && batch->count == 0)
        take_announce(store, one->node, one->sample->time, *inputs, true);
    if (checked != SAMPLE_OLD)
        return checked;
    batch->late.sample = one->sample;
    *inputs = batch->late.inputs =
        memmove(store->inputs, *inputs, metric->fresh.width * sizeof **inputs);

    const int rc = late_judge(metric, &batch->late, batch->outcome, err);
    *note = batch->late.note;
    return rc;
}

SPECIALIZED int stage(struct batch *batch, const struct addressed *one,
                      struct error *err)
{
    struct store *store = batch->store;
    const struct sample *sample = one->sample;
    struct metric *metric = one->node->metric;

    if (unlikely(one->node->held))
        return NODE_HELD;
    if (unlikely(!metric))
        return tree_require_metric(one->node, err);

    const struct definition *definition = metric->shape->definition;
    const struct state *before = metric->gist;
    const struct value *inputs;
    struct value note = { 0 };
    struct state moved;

    if (unlikely(state_makes_way(definition, before, metric->base.floating,
                                 sample))) {
        moved = *before;
        moved.last_update = state_start_for(definition, sample->time);
        before = &moved;
    }
    int rc = consolidate_check(definition, before, sample, store->inputs,
                               &inputs, err);
    if (unlikely(rc != 0) &&
        (rc = judge(batch, one, rc, &inputs, &note, err)) != 0)
        return rc;
    if (unlikely(sample->weight != 0 && sample->weight != 1) &&
        definition->kind->any_order)
        note = value_of_double(sample->weight);

    const usec distance =
        before == metric->gist && definition->kind->has_heartbeat
            ? MAX(sample->time - before->last_update, 0)
            : 0;
    metric_will_change(store, metric);
    batch->staged[batch->count++] =
        (struct staged){ one->node,
                         sample->time,
                         inputs == sample->values ? inputs : NULL,
                         metric->fresh.log.bytes.size,
                         metric->rates_lag,
                         (sample->time >= before->last_update &&
                          batch->outcome->warning != WARNING_REPLACED) ||
                             definition->kind->any_order };
    buf_add(&store->undo, metric->gist, gist_bytes(definition));
    if (inputs != sample->values)
        buf_add(&store->undo, inputs, definition->input_count * sizeof *inputs);

    const uint8_t *values =
        add(store, metric, sample->time, note, inputs, batch->outcome);
    if (definition->mode == MODE_DISK)
        record_sample(batch, metric, sample->time, distance, values);
    return 0;
}

/* What a staged sample has in `undo`. */
static size_t undo_bytes(const struct staged *staged)
{
    const struct definition *definition =
        staged->node->metric->shape->definition;

    return gist_bytes(definition) +
           (staged->inputs ? 0
                           : definition->input_count * sizeof(struct value));
}

OUT_OF_LINE void undo(struct batch *batch)
{
    struct buf *saved = &batch->store->undo;

    while (batch->count > 0) {
        const struct staged *staged = &batch->staged[--batch->count];
        struct metric *metric = staged->node->metric;

        saved->size -= undo_bytes(staged);
        memcpy(metric->gist, saved->data + saved->size,
               gist_bytes(metric->shape->definition));
        metric->fresh.log.count -=
            metric->fresh.log.bytes.size > staged->fresh_bytes;
        metric->fresh.log.bytes.size = staged->fresh_bytes;
        metric->rates_lag = staged->rates_lag;
        desk_drop(batch->store, metric);
    }
    clear_news(batch->outcome);
}

/* The journal has the batch, and now others may know of it. */
static void publish(const struct batch *batch)
{
    struct store *store = batch->store;
    const struct stamp stamp = engine_tick(store, batch->now);
    const char *saved = store->undo.data;

    for (const struct staged *staged = batch->staged;
         staged < batch->staged + batch->count; saved += undo_bytes(staged++)) {
        struct node *node = staged->node;
        const struct definition *definition = node->metric->shape->definition;

        count_in(store, node->metric, stamp.time);
        node->content = stamp;
        tree_touch(node, stamp);

        /* Or `find -mtime +30 -delete` would take it for abandoned. */
        if (unlikely(batch->now - node->modified > DAYS(1))) {
            node->modified = batch->now;
            node->stale |= STALE_NAMES;
        }
        if (staged->is_news)
            take_announce(store, node, staged->time,
                          staged->inputs
                              ? staged->inputs
                              : (const void *)(saved + gist_bytes(definition)),
                          false);
    }
    store->counters.samples += batch->count;
    store->fresh_samples += batch->count;
    background_note(&store->agenda.unsaved_since, &store->wake_keeper);
    if (store->counters.waiting_bytes > store->limits.waiting / 2)
        pthread_cond_signal(&store->wake_keeper);
}

static void fetch_bytes(const void *at, size_t size)
{
    for (size_t offset = 0; offset < size; offset += CACHE_LINE)
        __builtin_prefetch((const char *)at + offset);
}

/* Over thousands of metrics, most of a sample's time goes in waiting for
 * memory. So each link from a node to its samples is asked for, for the whole
 * batch, before it is followed. */
static void fetch_ahead(const struct addressed *run, size_t count)
{
    for (size_t i = 0; i < count; i++)
        fetch_bytes(&run[i].node->metric, offsetof(struct node, id) -
                                              offsetof(struct node, metric) +
                                              1);
    for (size_t i = 0; i < count; i++)
        if (run[i].node->metric)
            fetch_bytes(run[i].node->metric,
                        offsetof(struct metric, pins) + CACHE_LINE / 2);
    for (size_t i = 0; i < count; i++) {
        const struct metric *metric = run[i].node->metric;

        if (!metric)
            continue;
        const struct buf *fresh = &metric->fresh.log.bytes;

        fetch_bytes(metric->gist, sizeof(struct state) +
                                      sizeof(struct source_state) +
                                      sizeof(struct track) + CACHE_LINE / 2);
        if (fresh->data)
            __builtin_prefetch(fresh->data + fresh->size);
    }
}

/* Returns 0 if batch->count samples are taken, or else why the first is not. */
FLATTENED int take_batch(struct batch *batch, const struct addressed *run,
                         size_t count, struct error *err)
{
    struct store *store = batch->store;
    int rc = 0;

    batch->count = 0;
    batch->trend = (struct last_record){ 0 };
    store->undo.size = 0;
    store->record.size = RECORD_HEADER;
    if (run[0].node != run[count - 1].node)
        fetch_ahead(run, MIN(count, BATCH_SAMPLES));
    while (rc == 0 && batch->count < MIN(count, BATCH_SAMPLES) &&
           !has_news(batch->outcome) &&
           store->record.size < store->options.segment_bytes / 16) {
        rc = stage(batch, &run[batch->count], err);
        batch->late.was_tried = false;
    }
    if (batch->count == 0)
        return rc;
    rc = engine_commit_lines(store, batch->count, err);
    if (rc < 0)
        undo(batch);
    else
        publish(batch);
    return rc;
}

static bool is_behind(const struct store *store)
{
    return store->counters.waiting_bytes > store->limits.waiting;
}

/* Drops the lock, and takes away what kept the sample out. */
OUT_OF_LINE int wait_for(struct batch *batch, struct node *node, int hindrance,
                         struct error *err)
{
    if (!batch->may_wait)
        return error_set(err, EWOULDBLOCK, "the sample has to wait");
    if (hindrance == LATE_UNPREPARED)
        return late_prepare(batch->store, node, &batch->late, err);
    if (hindrance == NODE_HELD)
        engine_wait(batch->store);
    return hindrance == NODE_HELD ? 0
           : hindrance == -EAGAIN ? engine_make_room(batch->store, err)
                                  : engine_catch_up(batch->store, err);
}

size_t store_take(struct store *store, const struct addressed *run,
                  size_t count, usec now, bool may_wait,
                  struct sample_outcome *outcome, struct error *err)
{
    struct batch batch; /* too large to zero */
    size_t taken = 0;
    LOCKED(store);

    batch.store = store;
    batch.now = now;
    batch.may_wait = may_wait;
    batch.outcome = outcome;
    batch.late.was_tried = false;
    clear_news(outcome);
    if (unlikely(is_behind(store)) && count > 0 &&
        wait_for(&batch, NULL, -ENOBUFS, err) < 0)
        return 0;
    while (taken < count && !has_news(outcome)) {
        const int rc = store->failure.code ? engine_usable(store, err)
                                           : take_batch(&batch, run + taken,
                                                        count - taken, err);

        if (rc == -EAGAIN || rc > SAMPLE_REPEATED
                ? wait_for(&batch, run[taken].node, rc, err) < 0
                : rc < 0)
            return taken;
        if (rc != 0 && rc != SAMPLE_REPEATED)
            continue;
        outcome->repeated = rc == SAMPLE_REPEATED;
        taken += outcome->repeated ? 1 : batch.count;

        /* The caller may bring a repeated one again, with a later time. */
        const bool goes_on = taken < count && !has_news(outcome);
        if (goes_on || !outcome->repeated)
            engine_end_line(goes_on);
    }
    err->code = 0;
    return taken;
}
