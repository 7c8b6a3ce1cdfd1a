/* read.c: the read path.
 *
 * The state and the waiting rows are copied in one hold of the lock. The older
 * rows then come from the file, with the lock dropped: samples go on arriving,
 * and only a checkpoint of this one metric has to wait. */
#include <math.h>

#include "store/engine/metric.h"

#define MAX_SAMPLE_LOG_BYTES GIB

struct reading {
    const struct salvage *salvage;
    struct head head;
    struct image *image;
    struct selection selection; /* what the file is to give */
    struct sample_log waiting_samples;
};

static void reading_free(struct reading *reading)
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

static void format_time(int64_t seconds, char text[32])
{
    const time_t time = (time_t)seconds;
    struct tm utc = { 0 };

    gmtime_r(&time, &utc);
    strftime(text, 32, "%Y-%m-%dT%H:%M:%SZ", &utc);
}

void describe_damage(const struct definition *definition, uint32_t lane,
                     int64_t start, int64_t end, struct error *err)
{
    char from[32], to[32];

    format_time(start, from);
    format_time(end, to);
    if (lane < definition->archive_count)
        error_format(err, EIO,
                     "archive %u (%s of %lld s) is damaged from %s to %s", lane,
                     function_name(definition->archives[lane].function),
                     (long long)row_seconds(definition, lane), from, to);
    else if (start == 0 && end >= usec_seconds(USEC_LATEST))
        error_format(err, EIO, "its exact samples are damaged");
    else if (start == 0)
        error_format(err, EIO, "its exact samples are damaged before %s", to);
    else
        error_format(err, EIO, "its exact samples are damaged from %s to %s",
                     from, to);
}

static int refuse_damage(void *context, const struct definition *definition,
                         uint32_t lane, int64_t start, int64_t end,
                         struct error *err)
{
    struct store *store = context;
    struct error damage;

    atomic_fetch_add(&store->damage_found, 1);
    describe_damage(definition, lane, start, end, &damage);
    return error_set(err, EIO, "%s; unmount and run rrdfsctl check --repair",
                     damage.text);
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

static int start(struct reading *reading, const struct image *source,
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
        exact_select(&source->samples, definition->input_count,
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
                ? rows_oldest_on_disk(layout, &reading->head, i,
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
            rows_read(file, layout, &reading->head, i, range.first,
                      (uint32_t)(range.last - range.first + 1),
                      ring_row(&image->rings[i],
                               image->definition->source_count, range.first),
                      reading->salvage, err) < 0)
            return error_result(err);
    }
    if (selection->samples_start >= selection->samples_end)
        return 0;
    return exact_read(file, layout, &reading->head, selection->samples_start,
                      selection->samples_end, &image->samples, reading->salvage,
                      err);
}

/* Unlocked. */
static int finish(struct reading *reading, struct io *io, enum io_access access,
                  const struct layout *layout, struct error *err)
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

/* Reading an idle metric does not load it. Drops the lock. */
static int peek(struct store *store, struct metric *metric, struct head *head,
                struct image **out, struct error *err)
{
    const enum io_access access = engine_plain_access(store);
    const uint64_t id = metric->head.id;
    enum head_copy copy;

    engine_unlock(store);
    const int rc =
        metric_file_read_head(store->io, id, access, head, out, &copy, err);
    engine_lock(store);
    return rc < 0 || metric->live
               ? rc
               : metric_learn(store, metric, head, *out, err);
}

static int read_pinned(struct store *store, struct metric *metric,
                       store_select_fn *select, void *context,
                       struct reading *reading, struct error *err)
{
    const enum io_access access = store->options.settings.io;
    AUTO(image_freep) struct image *idle = NULL;

    if (!metric->live && peek(store, metric, &reading->head, &idle, err) < 0)
        return error_result(err);
    reading->head = metric->head;
    if (start(reading, metric->live ? metric->live : idle, select, context,
              err) < 0)
        return error_result(err);
    engine_unlock(store);
    const int rc =
        finish(reading, store->io, access, &metric->shape->layout, err);
    engine_lock(store);
    if (select || idle)
        hot_schedule(store, metric);
    return rc;
}

int metric_read(struct store *store, struct metric *metric,
                store_select_fn *select, void *context,
                const struct salvage *salvage, struct head *head,
                struct image **out, struct error *err)
{
    const struct salvage strict = { refuse_damage, store };
    AUTO(reading_free)
    struct reading reading = { .salvage = salvage ? salvage : &strict };

    metric_begin_reading(store, metric);
    const int rc = read_pinned(store, metric, select, context, &reading, err);
    metric_end_reading(store, metric);
    if (rc < 0)
        return rc;
    *head = reading.head;
    *out = TAKE(reading.image);
    return 0;
}

int node_read(struct store *store, struct node *node, store_select_fn *select,
              void *context, struct head *head, struct image **out,
              struct error *err)
{
    LOCKED(store);

    if (tree_require(node, err) < 0)
        return error_result(err);
    if (!node->metric)
        return error_set(err, ENODATA, "not a metric");
    return metric_read(store, node->metric, select, context, NULL, head, out,
                       err);
}

int store_read(struct store *store, struct node *node, store_select_fn *select,
               void *context, struct image **out, struct error *err)
{
    struct head head;

    return node_read(store, node, select, context, &head, out, err);
}

static int pass_over(void *context, const struct definition *definition,
                     uint32_t lane, int64_t start, int64_t end,
                     struct error *err)
{
    (void)context;
    (void)definition;
    (void)lane;
    (void)start;
    (void)end;
    (void)err;
    return 0;
}

/* Each sector vouches for itself, and the catalog says where they lie. */
int metric_read_headless(struct store *store, const struct metric *metric,
                         struct image **out, struct error *err)
{
    const struct layout *layout = &metric->shape->layout;
    const struct salvage quiet = { pass_over, NULL };
    AUTO(reading_free)
    struct reading reading = { .salvage = &quiet, .head.id = metric->head.id };
    AUTO_FREE struct state *state =
        state_new(layout->definition, metric->saved_update);
    AUTO(image_freep)
    struct image *empty =
        state ? image_of_state(layout->definition, state) : NULL;

    if (!empty)
        return error_no_memory(err);
    if (start(&reading, empty, select_all_rows, NULL, err) < 0 ||
        finish(&reading, store->io, IO_PREAD, layout, err) < 0)
        return error_result(err);
    *out = TAKE(reading.image);
    return 0;
}
