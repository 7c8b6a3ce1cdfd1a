#include "store/engine/content.h"

#include "store/history/rewrite.h"

/* Mapping a file takes longer than copying this much out of it. */
#define SHORT_READ_BYTES (128 * KIB)

#define MAX_SAMPLE_LOG_BYTES GIB

int content_begin(struct store *store, struct metric *metric,
                  struct content *out, struct error *err)
{
    metric_begin_reading(store, metric);

    const struct definition *definition = metric->shape->definition;
    *out = (struct content){
        .store = store,
        .metric = metric,
        .entry = metric_entry_of(metric),
        .shape = metric->shape,
        .gist = gist_of(definition, metric->gist, definition->source_count),
        .segments = g_ptr_array_ref(store->segments),
        .access = store->options.settings.io,
        .tail.width = definition->input_count,
        .damage = { store, metric, .forgives = FORGIVE_NOTHING },
    };
    metric->shape->users++;
    if (metric->cut)
        tail_extend(&out->tail, &metric->cut->samples, 0);
    tail_extend(&out->tail, &metric->fresh, 0);
    engine_unlock(store);
    return content_gather(out, NULL, err);
}

void content_end(struct content *content)
{
    engine_lock(content->store);
    if (content->has_holes)
        damage_note_holes(content->store, content->metric);
    if (content->file_bytes)
        hot_schedule(content->store, content->metric, content->file_bytes);
    tail_free(&content->tail);
    free(content->gist);
    g_ptr_array_unref(content->segments);
    shape_release(content->store, content->shape);
    metric_end_reading(content->store, content->metric);
}

struct metric *content_earlier(const struct content *content)
{
    const struct metric_entry *entry = &content->entry;
    struct metric *earlier =
        roll_find(&content->store->metrics, entry->earlier);

    /* Against circles, one with a later id (a conversion's) must be last. */
    return earlier && earlier->node &&
                   (earlier->id < entry->id || !earlier->earlier)
               ? earlier
               : NULL;
}

/* ---- The tail ---- */

struct gathering {
    struct content *content;
    struct tail tail;
    uint64_t next, end; /* numbers of samples */
};

/* The time of lost samples is unknown, and not filled in from the next. */
static void bridge_hole(struct gathering *gathering, usec until)
{
    struct content *content = gathering->content;
    const struct definition *definition = content->shape->definition;
    const usec from =
        MAX(content->entry.base.until,
            sample_log_last(&gathering->tail.log, gathering->tail.width + 1));
    struct value breaks[MAX_SOURCES];

    content->has_holes = true;
    if (!definition->kind->has_heartbeat || until <= content->entry.base.until)
        return;
    consolidate_breaks(definition, breaks);
    if (definition->tracked_count && from + 1 < until)
        tail_add(&gathering->tail, from + 1, (struct value){ 0 }, breaks);
    tail_add(&gathering->tail, until, (struct value){ 0 }, breaks);
}

/* While a checkpoint puts its segment in place of others, some come twice. */
static void gather_piece(struct gathering *gathering, const struct piece *piece)
{
    const uint64_t end = piece->first + piece->count;
    AUTO(tail_free) struct tail after_hole = { .width = gathering->tail.width };

    if (end <= gathering->next || piece->first >= gathering->end)
        return;
    if (piece->first <= gathering->next) {
        if (!piece_unpack(piece, (size_t)(gathering->next - piece->first),
                          &gathering->tail))
            return;
    } else {
        if (!piece_unpack(piece, 0, &after_hole))
            return;
        bridge_hole(gathering, sample_log_first(&after_hole.log) - 1);
        tail_extend(&gathering->tail, &after_hole, 0);
    }
    gathering->next = MIN(end, gathering->end);
    tail_cut_to(&gathering->tail,
                gathering->tail.log.count - (size_t)(end - gathering->next));
}

int content_gather(struct content *content, struct segment_reader *readers,
                   struct error *err)
{
    const struct metric_entry *entry = &content->entry;
    struct gathering gathering = { content,
                                   { .width = content->tail.width },
                                   entry->base.folded,
                                   entry->taken - content->tail.log.count };
    int rc = 0;

    if (gathering.next >= gathering.end ||
        content->shape->definition->mode == MODE_NONE)
        return 0;
    if (content->metric->memory) {
        tail_extend(&gathering.tail, &content->metric->memory->tail, 0);
        gathering.next = gathering.end;
    }
    for (guint i = 0; rc == 0 && i < content->segments->len &&
                      gathering.next < gathering.end;
         i++) {
        AUTO(segment_reader_free)
        struct segment_reader own = { .segment = content->segments->pdata[i] };
        struct segment_reader *reader = readers ? &readers[i] : &own;

        rc = segment_seek(reader, entry->id);
        for (struct piece piece;
             rc == 0 && segment_next(reader, entry->id, &piece);)
            gather_piece(&gathering, &piece);
    }
    if (gathering.next < gathering.end)
        bridge_hole(&gathering, content->tail.log.count
                                    ? sample_log_first(&content->tail.log) - 1
                                    : content->gist->last_update);
    tail_extend(&gathering.tail, &content->tail, 0);
    tail_free(&content->tail);
    content->tail = gathering.tail;
    return rc < 0 ? error_system(err, -rc, "read its latest samples") : 0;
}

static const struct image *base_in_memory(const struct content *content)
{
    return content->metric->memory ? content->metric->memory->base : NULL;
}

size_t content_count_ripe(const struct content *content, usec patience)
{
    const struct base *base = &content->entry.base;
    const struct image *memory = base_in_memory(content);
    struct state before = *content->gist;

    before.last_update = memory ? memory->state->last_update : base->until;
    before.sampled =
        memory ? memory->state->sampled : base->written && !base->floating;
    return tail_count_ripe(&content->tail, content->shape->definition, &before,
                           patience);
}

/* ---- The base ---- */

/* It is in one of two places, or else is a new state. */
struct loading {
    struct content *content;
    const struct image *memory;
    struct metric_file file; /* with no definition if it is not there */
    struct image *image;
};

static void loading_free(struct loading *loading)
{
    metric_file_close(&loading->file);
    image_free(loading->image);
}

/* Gives the image its state, surveys the tail, and moves the start. */
static int load_state(struct loading *loading, struct error *err)
{
    struct content *content = loading->content;
    const struct base *base = &content->entry.base;
    const struct definition *definition = content->shape->definition,
                            *own = definition;
    AUTO_FREE struct state *state = NULL;

    if ((loading->memory = base_in_memory(content))) {
        state = state_clone(own = loading->memory->definition,
                            loading->memory->state);
    } else if (base->written) {
        own = content->metric->base_shape->definition;
        loading->file =
            (struct metric_file){ content->store->io, own,
                                  content->entry,     NULL,
                                  damage_salvage,     &content->damage };
        content->file_bytes = FILE_ALIGNMENT;
        if (metric_file_open(&loading->file, IO_READ,
                             plain_access(content->access), err) < 0 ||
            metric_file_read_state(&loading->file, false, &state, err) < 0)
            return error_result(err);
    } else {
        state = definition->mode == MODE_NONE
                    ? state_of_gist(definition, content->gist)
                    : state_new(definition, base->until);
    }
    content->survey = tail_survey(&content->tail, own, state, base->floating);
    if (content->survey.first) { /* a base with no sample keeps nothing */
        loading->memory = NULL;
        loading->file.definition = NULL;
        free(state);
        state = state_new(own = definition,
                          state_start_for(definition, content->survey.first));
    }
    loading->image = image_around(own, TAKE(state));
    return 0;
}

static struct row_range clip(const struct definition *definition,
                             uint32_t archive, struct row_range range,
                             usec last_update)
{
    if (function_is_seasonal(definition->archives[archive].function))
        return (struct row_range){ 0, -1 };
    return (struct row_range){
        MAX(range.first, row_oldest(definition, archive, last_update)),
        MIN(range.last, row_newest(definition, archive, last_update))
    };
}

/* Gives the ring what the base has of the range, and room for all that a fold
 * up to `until` will add if any of that is wanted. */
static int load_ring(struct loading *loading, uint32_t archive,
                     struct row_range range, usec until, struct error *err)
{
    struct image *image = loading->image;
    const struct definition *definition = image->definition;
    const int64_t newest =
        row_newest(definition, archive, image->state->last_update);
    const int64_t last = MIN(range.last, newest);
    struct ring *ring = &image->rings[archive];

    if (range.first > range.last)
        return 0;
    ring->closed = range.last <= newest && !loading->content->was_whole;
    if (!ring_reserve(
            ring, definition->row_cells,
            (uint32_t)((ring->closed ? last
                                     : row_newest(definition, archive, until)) +
                       1 - range.first)))
        return error_no_memory(err);
    ring->first = MIN(range.first, newest + 1);
    ring->count = (uint32_t)(last + 1 - ring->first);
    if (ring->count > 0 && loading->file.definition)
        return metric_file_read_rows(&loading->file, archive, ring->first, last,
                                     ring->cells, err);
    if (loading->memory)
        ring_copy_out(&loading->memory->rings[archive], definition->row_cells,
                      ring->first, ring->count, ring->cells);
    for (size_t i = 0;
         !loading->memory && i < (size_t)ring->count * definition->row_cells;
         i++)
        ring->cells[i] = NAN;
    return 0;
}

static int load_samples(struct loading *loading, usec start, usec end,
                        struct error *err)
{
    struct image *image = loading->image;
    const struct base *base = &loading->content->entry.base;

    image->samples.bytes.limit = MAX_SAMPLE_LOG_BYTES;
    if (loading->memory) {
        image->origin = loading->memory->origin;
        image->samples_reach = sample_log_select(
            sample_log_cursor(&loading->memory->samples),
            image->definition->input_count, start, end, &image->samples);
    } else if (loading->file.definition && base->samples_end > 0 &&
               start >= base->until) {
        image->samples_reach = true;
    } else if (loading->file.definition) {
        return metric_file_read_samples(&loading->file, start, end, image, err);
    }
    return 0;
}

/* Maps the file, if there is enough to read. */
static int choose_access(struct loading *loading,
                         const struct selection *wanted, struct error *err)
{
    struct content *content = loading->content;
    const struct definition *definition = loading->image->definition;
    const usec until = content->entry.base.until;

    if (!loading->file.definition)
        return 0;
    if (wanted->samples_start < MIN(wanted->samples_end, until))
        content->file_bytes += definition->samples_budget;
    for (uint32_t a = 0; a < definition->archive_count; a++) {
        const struct row_range rows =
            clip(definition, a, wanted->rows[a], until);

        if (rows.first <= rows.last)
            content->file_bytes += (uint64_t)(rows.last + 1 - rows.first) *
                                       definition->row_cells * sizeof(double) +
                                   FILE_ALIGNMENT;
    }
    if (content->file_bytes <= SHORT_READ_BYTES || content->access != IO_MMAP)
        return 0;
    metric_file_close(&loading->file);
    return metric_file_open(&loading->file, IO_READ, IO_MMAP, err);
}

static int load_rest(struct loading *loading, const struct selection *wanted,
                     usec until, struct error *err)
{
    const struct definition *definition = loading->image->definition;

    if (choose_access(loading, wanted, err) < 0)
        return error_result(err);
    for (uint32_t a = 0; a < definition->archive_count; a++) {
        if (load_ring(loading, a, clip(definition, a, wanted->rows[a], until),
                      until, err) < 0)
            return error_result(err);
        loading->image->rings[a].ignored =
            wanted->spares_others &&
            wanted->rows[a].last < wanted->rows[a].first;
    }
    return wanted->samples_start < wanted->samples_end
               ? load_samples(loading, wanted->samples_start,
                              wanted->samples_end, err)
               : 0;
}

/* ---- Both ---- */

/* Leaves only what was selected. */
static int crop(struct image *image, const struct selection *selection,
                struct error *err)
{
    const struct definition *definition = image->definition;
    AUTO(sample_log_free) struct sample_log selected = { 0 };

    for (uint32_t a = 0; a < definition->archive_count; a++) {
        image->rings[a].closed = image->rings[a].ignored = false;
        if (!ring_crop(&image->rings[a], definition->row_cells,
                       selection->rows[a].first,
                       MIN(selection->rows[a].last, INT64_MAX - 1)))
            return error_no_memory(err);
    }
    if (buf_check(&image->samples.bytes, err) < 0)
        return error_result(err);
    if (definition->samples_budget == 0)
        image->origin = ORIGIN_UNKNOWN;
    image->samples_reach |= image->origin != ORIGIN_UNKNOWN;
    if (selection->samples_start > 0 ||
        selection->samples_end < image->state->last_update) {
        image->samples_reach |= sample_log_select(
            sample_log_cursor(&image->samples), definition->input_count,
            selection->samples_start, selection->samples_end, &selected);
        sample_log_swap(&image->samples, &selected);
    }
    if (selection->samples_start > 0)
        image->origin = ORIGIN_UNKNOWN;
    return 0;
}

int content_fold(struct content *content, store_select_fn *select,
                 void *context, struct image **out, struct error *err)
{
    AUTO(loading_free)
    struct loading loading = { .content = content };
    AUTO(definition_releasep)
    const struct definition *definition = definition_with_labels(
        content->shape->definition, content->entry.labels);
    struct selection selection = { 0 }, everything = { 0 };
    const struct selection *wanted = &selection;

    for (uint32_t a = 0; a < definition->archive_count; a++)
        selection.rows[a] = (struct row_range){ 0, -1 };
    if (load_state(&loading, err) < 0 ||
        (select && select(context, definition, content->survey.last_update,
                          &selection, err) < 0))
        return error_result(err);

    const bool is_narrow =
        loading.image->definition->source_count < definition->source_count;
    usec until = content->survey.last_update;

    content->was_whole = is_narrow || (content->survey.reaches_back &&
                                       !definition->kind->any_order);
    if (content->was_whole) {
        select_everything(NULL, definition, 0, &everything, err);
        wanted = &everything;
        until = loading.image->state->last_update;
    }
    if (load_rest(&loading, wanted, until, err) < 0 ||
        (is_narrow &&
         rewrite_widen(&loading.image, content->shape->definition, err) < 0) ||
        tail_fold(&content->tail, &content->later, &content->survey,
                  loading.image, wanted->samples_start < wanted->samples_end,
                  err) < 0 ||
        crop(loading.image, &selection, err) < 0)
        return error_result(err);
    definition_release(loading.image->definition);
    loading.image->definition = TAKE(definition);
    *out = TAKE(loading.image);
    return 0;
}
