/* Rows end at multiples of the step, counted from 1970 in UTC. A reading that
 * falls inside a row is blended with its neighbour's, so the step is the
 * longest on which every time of the table ends a row: for readings at local
 * midnight, an hour and not a day. Where that would take too many rows, the
 * step is as fine as they allow, and samples.csv has the readings. */
#include "fs/documents/sheet_metric.h"

#include <math.h>
#include <stdio.h>

#include "store/base/cleanup.h"

enum {
    DAY = 86400,
    LONE_GAP = 300, /* taken for a table of one row */
    ROWS_PER_SAMPLE = 100,
    ROWS_FREELY = 100000,
    CELLS_AT_MOST = 1 << 24, /* unless the table itself has more */
    ROWS_AT_LEAST = 8640,
};

/* The samples from the first that is not empty. */
struct timing {
    const struct sheet_sample *samples;
    size_t count;
    int64_t span, usual_gap, heartbeat; /* seconds */
};

static int64_t seconds_of(const struct timing *timing, size_t i)
{
    return usec_seconds(timing->samples[i].time);
}

static int compare_gaps(const void *left, const void *right)
{
    const int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;

    return (a > b) - (a < b);
}

/* Takes the gaps in order of length. */
static int check_gaps(const struct timing *timing, const int64_t *gaps,
                      struct error *err)
{
    int64_t unknown = 0;

    for (size_t i = 0; i + 1 < timing->count; i++)
        if (gaps[i] > timing->heartbeat)
            unknown += gaps[i];
    if (unknown <= timing->span / 2)
        return 0;
    return error_set(err, EINVAL,
                     "the table's gaps would leave most rows unknown: its "
                     "samples are %lld s apart, but one gap is %lld s; check "
                     "its first and last times, or write definition.yaml first",
                     (long long)timing->usual_gap,
                     (long long)gaps[timing->count - 2]);
}

static int measure(const struct sheet *sheet, struct timing *timing,
                   struct error *err)
{
    *timing = (struct timing){ .samples = sheet->content.samples,
                               .count = sheet->content.sample_count };
    if (timing->count == 0)
        return error_set(err, EINVAL, "the table has no values");
    for (; sheet_row(sheet, timing->samples->row)->empty; timing->count--)
        timing->samples++;

    AUTO_FREE int64_t *gaps = malloc(timing->count * sizeof *gaps);
    if (!gaps)
        return error_no_memory(err);
    for (size_t i = 1; i < timing->count; i++)
        gaps[i - 1] = seconds_of(timing, i) - seconds_of(timing, i - 1);
    qsort(gaps, timing->count - 1, sizeof *gaps, compare_gaps);

    const int64_t median =
        timing->count > 1 ? gaps[(timing->count - 2) / 2] : LONE_GAP;
    timing->usual_gap = median < 1 ? 1 : median;
    timing->heartbeat = (timing->usual_gap * 5 + 1) / 2;
    timing->span =
        seconds_of(timing, timing->count - 1) - seconds_of(timing, 0);
    if (timing->heartbeat > INT32_MAX)
        timing->heartbeat = INT32_MAX;
    return check_gaps(timing, gaps, err);
}

static int64_t common_divisor(int64_t a, int64_t b)
{
    while (b) {
        const int64_t rest = a % b;

        a = b;
        b = rest;
    }
    return a;
}

static int64_t choose_step(const struct timing *timing, uint32_t sources)
{
    static const int64_t round_steps[] = { 5,   10,   30,   60,    300,
                                           900, 1800, 3600, 21600, DAY };
    const double count = (double)timing->count;
    const double rows =
        fmax(count, fmin(fmax(ROWS_FREELY, ROWS_PER_SAMPLE * count),
                         (double)CELLS_AT_MOST / sources));
    int64_t step = common_divisor(DAY, timing->usual_gap);

    for (size_t i = 0; i < timing->count; i++)
        step = common_divisor(seconds_of(timing, i), step);
    for (size_t i = 0; i < COUNT_OF(round_steps); i++)
        if ((double)timing->span > rows * (double)step &&
            round_steps[i] > step && round_steps[i] <= timing->usual_gap)
            step = round_steps[i];
    return step;
}

static bool makes_source(const struct sheet_column *column)
{
    return column->used || (column->name[0] && !column->for_notes);
}

static int add_sources(const struct sheet *sheet, uint32_t heartbeat,
                       struct definition *definition, struct error *err)
{
    for (uint32_t i = 0; i < sheet->content.column_count; i++) {
        const struct sheet_column *column = &sheet->content.columns[i];
        struct source source = {
            .name = "value", .heartbeat = heartbeat, .min = NAN, .max = NAN
        };

        if (!makes_source(column))
            continue;
        if (column->name[0])
            memcpy(source.name, column->name, sizeof source.name);
        else if (definition->source_count)
            snprintf(source.name, sizeof source.name, "value%u",
                     definition->source_count + 1);
        if (definition_add_source(definition, &source, err) < 0)
            return error_result(err);
    }
    return 0;
}

static int define(const struct sheet *sheet, const struct timing *timing,
                  const struct definition **out, struct error *err)
{
    AUTO(definition_discardp) struct definition *definition = definition_new();

    if (!definition)
        return error_no_memory(err);
    if (add_sources(sheet, (uint32_t)timing->heartbeat, definition, err) < 0)
        return error_result(err);

    const uint32_t sources = definition->source_count;
    const int64_t step = choose_step(timing, sources);
    /* Twice its length, so that later samples do not soon push it out. */
    const int64_t rows = 2 * ((timing->span + timing->usual_gap) / step + 1);
    const struct archive archive = {
        .steps = 1,
        .rows = (uint32_t)fmin(fmax((double)rows, ROWS_AT_LEAST), UINT32_MAX),
        .xff = 0.5,
    };
    const int64_t exact =
        (int64_t)timing->count * (int64_t)SAMPLE_PACKED_MAX(sources);
    const int64_t budget = (exact / (64 * KIB) + 1) * 64 * KIB;

    definition->step = (uint32_t)step;
    definition->samples_budget =
        (uint32_t)(budget < MAX_SAMPLES_BUDGET ? budget : MAX_SAMPLES_BUDGET);
    if (definition_add_archive(definition, &archive, err) < 0 ||
        definition_seal(definition, err) < 0)
        return error_result(err);
    *out = TAKE(definition);
    return 0;
}

int sheet_metric_definition(const struct sheet *sheet,
                            const struct definition **out, struct error *err)
{
    struct timing timing;

    if (measure(sheet, &timing, err) < 0)
        return error_result(err);
    return define(sheet, &timing, out, err);
}

/* Consolidation multiplies a value by its interval and divides it again, which
 * can cost the last digit of a row that holds nothing else. */
static void restore_digits(struct image *image, usec after,
                           const struct sample *sample)
{
    const usec step = SECONDS(image->definition->step);

    for (int64_t n = (after + step - 1) / step + 1; n <= sample->time / step;
         n++) {
        double *row = image_row(image, 0, n);

        for (uint32_t i = 0; row && i < sample->count; i++)
            row[i] = value_to_double(sample->values[i]);
    }
}

static int append(struct image *image, const struct timing *timing,
                  const struct sample *sample, struct error *err)
{
    static const struct value unknown[MAX_SOURCES];
    const struct definition *definition = image->definition;
    struct sample_outcome outcome = { 0 };

    /* The sample that ends a gap stands for one step, as the first does. */
    if (sample->time - image->state->last_update > SECONDS(timing->heartbeat))
        consolidate_apply(definition, image->state,
                          sample->time - SECONDS(definition->step), unknown,
                          image->rings, &outcome);

    const usec after = image->state->last_update;
    if (image_append(image, sample, err) < 0)
        return error_result(err);
    restore_digits(image, after, sample);
    return 0;
}

int sheet_metric_image(const struct sheet *sheet, struct image **out,
                       struct error *err)
{
    AUTO(definition_releasep) const struct definition *definition = NULL;
    AUTO(image_freep) struct image *image = NULL;
    struct value values[MAX_SOURCES];
    struct timing timing;

    if (measure(sheet, &timing, err) < 0 ||
        define(sheet, &timing, &definition, err) < 0 ||
        image_new(definition, timing.samples->time - SECONDS(definition->step),
                  &image, err) < 0)
        return error_result(err);
    image->keeps_news = true;
    for (size_t n = 0; n < timing.count; n++) {
        const struct value *row = sheet_values(sheet, timing.samples[n].row);
        struct sample sample = { .time = timing.samples[n].time,
                                 .values = values };

        for (uint32_t i = 0; i < sheet->content.column_count; i++)
            if (makes_source(&sheet->content.columns[i]))
                values[sample.count++] = row[i];
        if (append(image, &timing, &sample, err) < 0)
            return error_result(err);
    }
    *out = TAKE(image);
    return 0;
}
