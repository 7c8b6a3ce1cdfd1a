/* old_journal.c: what the journal of formats 1 and 2 has for one metric. */
#include "store/upgrade/old.h"

static const struct value unknown[MAX_SOURCES];

/* The id, the start, whether that floats, and the definition. */
static int redo_creation(struct cursor in, struct old_metric *metric,
                         struct error *err)
{
    AUTO(definition_releasep) const struct definition *definition = NULL;

    get_u64(&in);

    const usec start = (usec)get_u64(&in);
    const bool floating = get_u8(&in);
    if (metric->image || !usec_is_valid(start) ||
        definition_decode(&in, &definition, err) < 0)
        return 0;
    metric->floating = floating;
    return image_new(definition, start, &metric->image, err);
}

/* What the metric would not take, it has already. */
static void take(struct old_metric *metric, usec time,
                 const struct value *values, double weight, bool sets_start)
{
    struct image *image = metric->image;
    const struct sample sample = { time, image->definition->input_count, values,
                                   .old = sets_start ? OLD_MERGE : OLD_REFUSE,
                                   .weight = weight };
    struct error ignored;

    if (time > metric->until)
        return;
    if (metric->floating && !image->state->sampled)
        image->state->last_update = 0;
    if (time > image->state->last_update || !image->state->sampled ||
        image->definition->kind->any_order)
        image_append(image, &sample, &ignored);
}

/* The distance to the one before, or 0 if it sets the start; and the sample. If
 * that one's record was lost, its interval is unknown. */
static void redo_sample(struct cursor in, struct old_metric *metric)
{
    const uint64_t distance = get_varint(&in);
    struct value values[MAX_SOURCES];
    usec time;

    if (!sample_unpack(&in, &time, values,
                       metric->image->definition->input_count) ||
        time < USEC_EARLIEST || !usec_is_valid(time) ||
        distance > (uint64_t)time)
        return;
    const usec before = time - (usec)distance;

    if (distance > 0 && before >= USEC_EARLIEST &&
        before != metric->image->state->last_update)
        take(metric, before, unknown, 0, true);
    take(metric, time, values, 0, distance == 0);
}

static void redo_event(struct cursor in, struct old_metric *metric)
{
    const double weight = get_parameter(&in);
    struct value values[MAX_SOURCES];
    usec time;

    if (sample_unpack(&in, &time, values,
                      metric->image->definition->input_count))
        take(metric, time, values, weight, true);
}

/* A result: the last update, perhaps a state, samples, and for each archive
 * some cells, by the distance to the one before. */
static void redo_amendment(struct cursor in, struct old_metric *metric)
{
    struct image *image = metric->image;
    const struct definition *definition = image->definition;
    const usec last_update = (usec)get_u64(&in);
    struct value values[MAX_SOURCES];
    struct state *state = NULL;
    struct error ignored;
    usec time;

    if (last_update > image->state->last_update &&
        last_update >= USEC_EARLIEST && usec_is_valid(last_update))
        take(metric, last_update, unknown, 0, true);
    if (get_u8(&in) && (state_decode(definition, &in, &state, &ignored) < 0 ||
                        state->last_update != image->state->last_update)) {
        free(state);
        return;
    }
    if (state) {
        free(image->state);
        image->state = state;
    }
    for (uint64_t left = get_varint(&in);
         left > 0 && sample_unpack(&in, &time, values, definition->input_count);
         left--)
        sample_log_add(&metric->late, time, values, definition->input_count);
    for (uint32_t a = 0; a < definition->archive_count; a++) {
        uint64_t place = 0;

        for (uint64_t left = get_varint(&in); left > 0 && !in.overrun; left--) {
            place += get_varint(&in);

            const double value = get_double(&in);
            double *row = image_row(
                image, a, (int64_t)(place / definition->row_cells % INT64_MAX));

            if (row && !in.overrun)
                row[place % definition->row_cells] = value;
        }
    }
}

/* One that is older than all the others would seem to be all that there was. */
static void sort_in_late(struct old_metric *metric)
{
    struct image *image = metric->image;
    const uint32_t width = image->definition->input_count;
    const usec first =
        image->origin == ORIGIN_UNKNOWN ? sample_log_first(&image->samples) : 1;
    AUTO(sample_log_free) struct sample_log sorted = { 0 };

    if (metric->late.count == 0)
        return;
    buf_add(&image->samples.bytes, metric->late.bytes.data,
            metric->late.bytes.size);
    image->samples.count += metric->late.count;
    sample_log_sort(&image->samples, width, &sorted);
    sample_log_free(&image->samples);
    sample_log_select(sample_log_cursor(&sorted), width, first - 1,
                      image->state->last_update, &image->samples);
}

int old_journal_redo(struct cursor records, struct old_metric *metric,
                     struct error *err)
{
    while (records.left > 0) {
        const uint8_t type = get_u8(&records);
        const struct span payload = get_span(&records);
        struct cursor in = cursor_over(payload.text, payload.length);

        if (type == OLD_RECORD_CREATE && redo_creation(in, metric, err) < 0)
            return error_result(err);
        if (type == OLD_RECORD_CREATE || !metric->image ||
            metric->image->definition->mode != MODE_DISK)
            continue;
        get_varint(&in); /* the id */
        if (type == OLD_RECORD_SAMPLE) {
            redo_sample(in, metric);
            continue;
        }
        const uint64_t serial = get_varint(&in);

        if (serial > metric->serial)
            (type == OLD_RECORD_EVENT ? redo_event : redo_amendment)(in,
                                                                     metric);
        metric->serial = MAX(metric->serial, serial);
    }
    if (metric->image)
        sort_in_late(metric);
    return 0;
}
