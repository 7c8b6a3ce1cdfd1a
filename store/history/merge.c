/* merge.c: samples that come after later ones.
 *
 * They are taken, together with the image's own exact samples, into a second
 * image, the *draft*. Its rows then fill those of the first that are unknown.
 * Nothing known is replaced, and nothing changes away from the new samples. */
#include "store/base/cleanup.h"
#include "store/history/rewrite.h"
#include "store/history/timeline.h"

struct reader {
    struct cursor in;
    usec time; /* INT64_MAX at the end */
    struct value values[MAX_SOURCES];
};

struct merger {
    struct image *image, *draft;
    struct reader own, given;
    usec from, to;          /* the time that the given samples speak for */
    struct sample_log kept; /* the image's exact samples to be */
    struct timeline timeline;
};

static void merger_freep(struct merger **merger)
{
    if (*merger) {
        image_free((*merger)->draft);
        sample_log_free(&(*merger)->kept);
    }
    free(*merger);
}

static void read_next(struct reader *reader, uint32_t width)
{
    if (!sample_unpack(&reader->in, &reader->time, reader->values, width))
        reader->time = INT64_MAX;
}

/* Whether the narrowest row that holds this time is known. */
static bool is_known_at(const struct image *image, uint32_t source, usec time)
{
    const struct definition *definition = image->definition;
    int64_t narrowest = INT64_MAX;
    bool known = time > image->state->last_update - SECONDS(definition->step) &&
                 !isnan(open_step_rate(image, source));

    for (uint32_t a = 0; a < definition->archive_count; a++) {
        const double *row =
            image_row(image, a, row_newest(definition, a, time - 1) + 1);

        if (row && function_is_plain(definition->archives[a].function) &&
            row_seconds(definition, a) < narrowest) {
            narrowest = row_seconds(definition, a);
            known = !isnan(row[source]);
        }
    }
    return known;
}

/* Lays the given values that fill a gap beside the image's own for that time,
 * if it has any. Returns whether some do. */
static bool take_gap_fillers(const struct merger *merger, struct value *values)
{
    const struct definition *definition = merger->image->definition;
    const struct value *given = merger->given.values;
    bool some = false;

    for (uint32_t i = 0; i < definition->source_count; i++) {
        if (definition->sources[i].type == SOURCE_COMPUTE)
            continue;
        if (values->kind == VALUE_UNKNOWN && given->kind != VALUE_UNKNOWN &&
            !is_known_at(merger->image, i, merger->given.time)) {
            *values = *given;
            some = true;
        }
        values++;
        given++;
    }
    return some;
}

static void apply(struct image *image, usec time, const struct value *values)
{
    struct sample_outcome outcome = { 0 };

    if (time > image->state->last_update)
        consolidate_apply(image->definition, image->state, time, values,
                          image->rings, &outcome);
}

static int draft_given(struct merger *merger, struct error *err)
{
    const struct definition *definition = merger->image->definition;
    const uint32_t width = definition->input_count;
    struct reader *given = &merger->given;
    const bool shared = merger->own.time == given->time;
    const struct sample sample = { given->time, width, given->values, NULL };
    struct value kept[MAX_SOURCES];
    const struct value *inputs;
    const int checked = consolidate_check(definition, merger->draft->state,
                                          &sample, kept, &inputs, err);

    if (checked != 0)
        return checked == SAMPLE_REPEATED ? 0 : checked;
    for (uint32_t i = 0; i < width; i++) {
        kept[i] = shared ? merger->own.values[i] : (struct value){ 0 };
        if (kept[i].kind != VALUE_UNKNOWN)
            given->values[i] = kept[i];
    }
    if (take_gap_fillers(merger, kept) || shared)
        sample_log_add(&merger->kept, given->time, kept, width);
    apply(merger->draft, given->time, given->values);
    if (shared)
        read_next(&merger->own, width);
    merger->to = merger->own.time == INT64_MAX ? given->time : merger->own.time;
    return 0;
}

/* Takes both kinds of samples, in order, up to the image's last update. */
static int draft_all(struct merger *merger, struct error *err)
{
    const struct definition *definition = merger->image->definition;
    const uint32_t width = definition->input_count;
    const usec end = merger->image->state->last_update;
    struct reader *own = &merger->own;
    struct reader *given = &merger->given;
    const usec first = own->time < given->time ? own->time : given->time;
    const usec start = first - SECONDS(definition->step);

    if (image_new(definition, start > 0 ? start : 0, &merger->draft, err) < 0)
        return error_result(err);
    merger->from = start;
    while (given->time <= end || own->time <= end) {
        if (given->time <= own->time) {
            if (draft_given(merger, err) < 0)
                return error_result(err);
            read_next(given, width);
            continue;
        }
        if (merger->to == 0)
            merger->from = own->time;
        apply(merger->draft, own->time, own->values);
        sample_log_add(&merger->kept, own->time, own->values, width);
        read_next(own, width);
    }
    memset(own->values, 0, sizeof own->values);
    apply(merger->draft, end, own->values);
    return buf_check(&merger->kept.bytes, err);
}

/* Fills the unknown cells of one source: from the draft, or with `timeline`
 * from narrower rows, for those that need old and new data together. */
static void fill_rows(const struct merger *merger, uint32_t index,
                      uint32_t source, const struct timeline *timeline)
{
    const struct definition *definition = merger->image->definition;
    const usec end = merger->image->state->last_update;
    const int64_t oldest = row_oldest(definition, index, end);
    const int64_t first = row_newest(definition, index, merger->from) + 1;
    const int64_t last = row_newest(definition, index, merger->to - 1) + 1;

    for (int64_t n = first < oldest ? oldest : first; n <= last; n++) {
        double *row = image_row(merger->image, index, n);
        const double *drafted = image_row(merger->draft, index, n);

        if (row && drafted && isnan(row[source]))
            row[source] =
                timeline ? timeline_row(timeline, &definition->archives[index],
                                        n, false)
                         : drafted[source];
    }
}

/* An open row that knows something is replaced only by one that is made from
 * all of the narrower rows, or from all of the samples that it had. */
static void fill_open_row(struct merger *merger, uint32_t index,
                          uint32_t source)
{
    struct image *image = merger->image;
    const usec end = image->state->last_update;
    struct open_cell *cell = &image->state->archives[index].cells[source];
    const struct open_cell *drafted =
        &merger->draft->state->archives[index].cells[source];
    struct open_cell filled = *cell;

    if (merger->to <= end - end % merger->timeline.width)
        return;
    timeline_open_row(&merger->timeline, &image->definition->archives[index],
                      end, false, &filled);
    if (drafted->unknown_steps < filled.unknown_steps &&
        (drafted->unknown_steps == 0 ||
         isnan(open_row_rate(image, index, source))))
        filled = *drafted;
    if (filled.unknown_steps < cell->unknown_steps) {
        cell->value = filled.value;
        cell->unknown_steps = filled.unknown_steps;
    }
}

static void fill_source(struct merger *merger, uint32_t source)
{
    struct image *image = merger->image;
    const struct definition *definition = image->definition;
    const usec end = image->state->last_update;
    struct source_state *open = &image->state->sources[source];
    const struct source_state *drafted = &merger->draft->state->sources[source];

    for (uint32_t a = 0; a < definition->archive_count; a++)
        if (function_is_plain(definition->archives[a].function))
            fill_rows(merger, a, source, NULL);
    for (uint32_t a = 0; a < definition->archive_count; a++) {
        const struct archive *archive = &definition->archives[a];

        if (!function_is_plain(archive->function) || archive->steps == 1)
            continue;
        timeline_init(&merger->timeline, image, source, archive->function,
                      row_seconds(definition, a), end);
        fill_rows(merger, a, source, &merger->timeline);
        fill_open_row(merger, a, source);
    }
    if (merger->to < end)
        return;
    if (isnan(open_step_rate(image, source))) {
        open->sum = drafted->sum;
        open->unknown_seconds = drafted->unknown_seconds;
    }
    if (open->last.kind == VALUE_UNKNOWN) {
        open->last = drafted->last;
        open->rate = drafted->rate;
    }
}

int rewrite_merge(struct image *image, const struct sample_log *samples,
                  struct error *err)
{
    const struct definition *definition = image->definition;
    const uint32_t width = definition->input_count;
    AUTO(merger_freep) struct merger *merger = calloc(1, sizeof *merger);

    if (!merger)
        return error_no_memory(err);
    struct reader *given = &merger->given;

    merger->image = image;
    merger->own.in = sample_log_cursor(&image->samples);
    given->in = sample_log_cursor(samples);
    read_next(&merger->own, width);
    read_next(given, width);
    if (given->time <= image->state->last_update) {
        if (draft_all(merger, err) < 0)
            return error_result(err);
        for (uint32_t i = 0; i < definition->source_count; i++)
            fill_source(merger, i);
        if (definition->samples_budget > 0)
            sample_log_swap(&image->samples, &merger->kept);
    }
    for (; given->time != INT64_MAX; read_next(given, width)) {
        const struct sample sample = { given->time, width, given->values,
                                       NULL };

        if (image_append(image, &sample, err) < 0)
            return error_result(err);
    }
    return 0;
}
