#include "store/engine/reading.h"

#include <math.h>

#define MAX_SAMPLE_LOG_BYTES GIB

void reading_free(struct reading *reading)
{
    image_free(reading->image);
    sample_log_free(&reading->waiting_samples);
}

int select_all_rows(void *context, const struct definition *definition,
                    const struct state *state, struct selection *selection,
                    struct error *err)
{
    (void)context;
    (void)state;
    (void)err;
    for (uint32_t i = 0; i < definition->archive_count; i++)
        selection->rows[i] = (struct row_range){ INT64_MIN, INT64_MAX };
    return 0;
}

int select_everything(void *context, const struct definition *definition,
                      const struct state *state, struct selection *selection,
                      struct error *err)
{
    selection->samples_start = 0;
    selection->samples_end = INT64_MAX;
    return select_all_rows(context, definition, state, selection, err);
}

/* Makes the image's ring, copies in what waits, and leaves the rest selected.
 */
static bool start_ring(struct reading *reading, const struct image *source,
                       uint32_t archive)
{
    const struct definition *definition = source->definition;
    const uint32_t width = definition->source_count;
    const struct ring *waiting = &source->rings[archive];
    struct ring *ring = &reading->image->rings[archive];
    struct row_range *range = &reading->selection.rows[archive];
    const int64_t oldest =
        row_oldest(definition, archive, source->state->last_update);
    const int64_t newest = oldest + definition->archives[archive].rows - 1;

    range->first = range->first > oldest ? range->first : oldest;
    range->last = range->last < newest ? range->last : newest;
    if (range->last < range->first ||
        function_is_seasonal(definition->archives[archive].function)) {
        *range = (struct row_range){ 0, -1 };
        return true;
    }
    if (!ring_reserve(ring, width, (uint32_t)(range->last - range->first + 1)))
        return false;
    ring->first = range->first;
    ring->count = ring->capacity;
    if (waiting->count > 0 && waiting->first <= range->last) {
        const int64_t first =
            waiting->first > range->first ? waiting->first : range->first;

        ring_copy_out(waiting, width, first,
                      (uint32_t)(range->last - first + 1),
                      ring_row(ring, width, first));
        range->last = first - 1;
    }
    return true;
}

int reading_start(struct reading *reading, const struct image *source,
                  store_select_fn *select, void *context, struct error *err)
{
    const struct definition *definition = source->definition;
    struct selection *selection = &reading->selection;

    for (uint32_t i = 0; i < definition->archive_count; i++)
        selection->rows[i] = (struct row_range){ 0, -1 };
    if (select &&
        select(context, definition, source->state, selection, err) < 0)
        return error_result(err);
    reading->image = image_of_state(definition, source->state);
    if (!reading->image)
        return error_no_memory(err);
    for (uint32_t i = 0; i < definition->archive_count; i++)
        if (!start_ring(reading, source, i))
            return error_no_memory(err);
    if (selection->samples_start < selection->samples_end)
        sample_lane_select(&source->samples, definition->input_count,
                           selection->samples_start, selection->samples_end,
                           &reading->waiting_samples);
    return buf_check(&reading->waiting_samples.bytes, err);
}

/* Rows that were never written are unknown. True if any are left to read. */
static bool fill_unwritten(struct reading *reading, const struct layout *layout)
{
    const struct image *image = reading->image;
    const struct definition *definition = image->definition;
    bool wanted = false;

    for (uint32_t i = 0; i < definition->archive_count; i++) {
        struct row_range *range = &reading->selection.rows[i];
        const int64_t oldest =
            mode_is_on_disk(definition->mode)
                ? row_lane_oldest_on_disk(layout, &reading->head, i,
                                          image->state->last_update)
                : INT64_MAX;
        const int64_t end = oldest <= range->last ? oldest : range->last + 1;

        if (end > range->first) {
            const size_t cells =
                (size_t)(end - range->first) * definition->source_count;

            for (size_t cell = 0; cell < cells; cell++)
                image->rings[i].cells[cell] = NAN;
            range->first = end;
        }
        wanted |= range->first <= range->last;
    }
    return wanted;
}

static int read_file(struct reading *reading, const struct file *file,
                     const struct layout *layout, struct error *err)
{
    const struct selection *selection = &reading->selection;
    struct image *image = reading->image;

    for (uint32_t i = 0; i < image->definition->archive_count; i++) {
        const struct row_range range = selection->rows[i];

        if (range.first <= range.last &&
            row_lane_read(file, layout, &reading->head, i, range.first,
                          (uint32_t)(range.last - range.first + 1),
                          ring_row(&image->rings[i],
                                   image->definition->source_count,
                                   range.first),
                          reading->salvage, err) < 0)
            return error_result(err);
    }
    if (selection->samples_start >= selection->samples_end)
        return 0;
    return sample_lane_read(file, layout, &reading->head,
                            selection->samples_start, selection->samples_end,
                            &image->samples, reading->salvage, err);
}

int reading_finish(struct reading *reading, struct io *io,
                   enum io_access access, const struct layout *layout,
                   struct error *err)
{
    const struct selection *selection = &reading->selection;
    const struct sample_log *waiting = &reading->waiting_samples;
    struct sample_log *samples = &reading->image->samples;
    AUTO(file_close) struct file file = { 0 };

    samples->bytes.limit = MAX_SAMPLE_LOG_BYTES;
    if (fill_unwritten(reading, layout) ||
        (reading->head.samples_end > 0 &&
         selection->samples_start < selection->samples_end)) {
        /* A missing file stays closed, and all of it reads as damaged. */
        const int rc =
            metric_file_open(io, reading->head.id, IO_READ, access, &file, err);

        if ((rc < 0 && rc != -EBADMSG) ||
            read_file(reading, &file, layout, err) < 0)
            return error_result(err);
    }
    buf_add(&samples->bytes, waiting->bytes.data, waiting->bytes.size);
    samples->count += waiting->count;
    return buf_check(&samples->bytes, err);
}
