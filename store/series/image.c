#include "store/series/image.h"

#include "store/series/events.h"

struct image *image_around(const struct definition *definition,
                           struct state *state)
{
    const size_t rings = definition->archive_count * sizeof(struct ring);
    struct image *image = g_malloc0(sizeof *image + rings);

    image->definition = definition_retain(definition);
    image->state = state;
    return image;
}

static bool fill_unknown(struct image *image, uint32_t archive)
{
    const struct definition *definition = image->definition;
    const uint32_t rows = definition->archives[archive].rows;
    struct ring *ring = &image->rings[archive];

    if (!ring_reserve(ring, definition->row_cells, rows))
        return false;
    cells_clear(ring->cells, (size_t)rows * definition->row_cells);
    ring->first = row_oldest(definition, archive, image->state->last_update);
    ring->count = rows;
    return true;
}

int image_new(const struct definition *definition, usec start,
              struct image **out, struct error *err)
{
    AUTO(image_freep)
    struct image *image =
        image_around(definition, state_new(definition, start));

    if (state_check(definition, image->state, err) < 0)
        return error_result(err);
    for (uint32_t a = 0; a < definition->archive_count; a++)
        if (!image->state->archives[a].season && !fill_unknown(image, a))
            return error_no_memory(err);
    *out = TAKE(image);
    return 0;
}

struct image *image_of_state(const struct definition *definition,
                             const struct state *state)
{
    return image_around(definition, state_clone(definition, state));
}

struct image *image_clone(const struct image *image)
{
    const uint32_t width = image->definition->row_cells;
    AUTO(image_freep)
    struct image *copy = image_of_state(image->definition, image->state);

    for (uint32_t a = 0; a < image->definition->archive_count; a++) {
        const struct ring *from = &image->rings[a];
        struct ring *to = &copy->rings[a];

        if (!ring_reserve(to, width, from->count))
            return NULL;
        ring_copy_out(from, width, from->first, from->count, to->cells);
        to->first = from->first;
        to->count = from->count;
    }
    buf_add(&copy->samples.bytes, image->samples.bytes.data,
            image->samples.bytes.size);
    copy->samples.count = image->samples.count;
    copy->origin = image->origin;
    return TAKE(copy);
}

bool image_has_rows_older_than(const struct image *image, usec last_update)
{
    const struct definition *definition = image->definition;

    for (uint32_t a = 0; a < definition->archive_count; a++) {
        const struct ring *ring = &image->rings[a];
        const int64_t count = MIN(
            row_oldest(definition, a, last_update) - ring->first, ring->count);

        if (!cells_are_unknown(ring->cells, count * definition->row_cells))
            return true;
    }
    return false;
}

void image_keep_news(struct image *image)
{
    if (!image->news)
        image->news = g_new0(struct sample_log, 1);
}

void image_free(struct image *image)
{
    if (!image)
        return;
    for (uint32_t a = 0; a < image->definition->archive_count; a++)
        ring_free(&image->rings[a]);
    sample_log_free(&image->samples);
    for (uint32_t i = 0; image->columns && i < image->definition->input_count;
         i++)
        sample_log_free(&image->columns[i]);
    free(image->columns);
    if (image->news)
        sample_log_free(image->news);
    free(image->news);
    free(image->state);
    definition_release(image->definition);
    free(image);
}

const struct sample_log *image_column(const struct image *image, uint32_t input)
{
    const uint32_t width = image->definition->input_count;
    struct cursor in = sample_log_cursor(&image->samples);
    struct value values[MAX_SOURCES];

    if (!image->columns) {
        ((struct image *)image)->columns = g_new0(struct sample_log, width);
        for (usec time; sample_unpack(&in, &time, values, width);)
            for (uint32_t i = 0; i < width; i++)
                sample_log_add(&image->columns[i], time, &values[i], 1);
    }
    return image->columns[input].bytes.failure ? NULL : &image->columns[input];
}

void image_swap(struct image *a, struct image *b)
{
    const struct image was = *a;

    *a = *b;
    *b = was;
    for (uint32_t i = 0; i < a->definition->archive_count; i++) {
        const struct ring ring = a->rings[i];

        a->rings[i] = b->rings[i];
        b->rings[i] = ring;
    }
}

double *image_row(const struct image *image, uint32_t archive, int64_t n)
{
    const struct definition *definition = image->definition;
    const struct archive_state *open = &image->state->archives[archive];

    if (definition->kind->shows_open_row &&
        n == events_row(definition, archive, image->state->last_update))
        return state_open_row(definition, image->state, archive);
    if (!open->season)
        return ring_row(&image->rings[archive], definition->row_cells, n);
    const int64_t rows = definition->archives[archive].rows;
    const int64_t newest =
        row_newest(definition, archive, image->state->last_update);

    if (n > newest || n <= newest - rows)
        return NULL;
    const int64_t place = floor_mod(open->season_newest - (newest - n), rows);

    return open->season + (size_t)place * definition->source_count;
}

int image_append(struct image *image, const struct sample *sample,
                 struct error *err)
{
    const struct definition *definition = image->definition;
    const bool floats = state_makes_way(definition, image->state,
                                        image->state->last_update == 0, sample);
    struct sample in_order = *sample;
    struct value scratch[MAX_SOURCES];
    const struct value *inputs;
    struct state before = *image->state;

    in_order.old = OLD_REFUSE;
    if (floats)
        before.last_update = state_start_for(definition, sample->time);
    const int checked = consolidate_check(definition, &before, &in_order,
                                          scratch, &inputs, err);
    if (checked < 0 || checked == SAMPLE_REPEATED)
        return checked < 0 ? checked : 0;
    if (checked == SAMPLE_OLD)
        return error_set(err, ETIME, "the last sample has that time");

    if (definition->samples_budget > 0)
        sample_log_add(&image->samples, sample->time, inputs,
                       definition->input_count);
    if (image->news)
        sample_log_add(image->news, sample->time, inputs,
                       definition->input_count);
    if (buf_check(&image->samples.bytes, err) < 0)
        return error_result(err);

    if (!image->state->sampled)
        image_note_origin(image, floats);
    if (floats)
        state_reset(definition, image->state, before.last_update);

    /* Every row is still unknown then, so they need only new numbers. */
    for (uint32_t a = 0; floats && a < definition->archive_count; a++)
        image->rings[a].first = row_oldest(definition, a, before.last_update);
    image_apply(image, sample->time, inputs,
                sample->weight == 0 ? 1 : sample->weight);
    return 0;
}

void image_apply(struct image *image, usec time, const struct value *inputs,
                 double weight)
{
    struct consolidation work;

    if (image->definition->kind == &kind_events) {
        events_apply(image, time, inputs, weight);
        return;
    }
    consolidate_begin(&work, image->definition, image->state, image->rings,
                      image->outlook);
    consolidate_take(&work, time, inputs);
    consolidate_flush(&work);
}
