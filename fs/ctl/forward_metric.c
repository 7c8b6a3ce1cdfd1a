#include "fs/ctl/forward_metric.h"

#include <math.h>

#include "fs/ctl/files.h"
#include "store/base/cleanup.h"
#include "store/base/scalar.h"

/* ---- Reading ---- */

/* A line of samples.csv: a time and numbers, of which an empty one is unknown.
 */
static int read_sample(struct history *history, char *line, struct error *err)
{
    const uint32_t count = history->original.blueprint.definition->input_count;
    const char *cell = strsep(&line, ",");
    usec time;

    if (scalar_time(cell, strlen(cell), 0, &time, err) < 0)
        return error_result(err);
    for (uint32_t i = 0; i < count && (cell = strsep(&line, ",")); i++) {
        const double reading = *cell ? strtod(cell, NULL) : NAN;

        buf_add(&history->readings, &reading, sizeof reading);
    }
    if (!cell || line)
        return error_set(err, EAGAIN, "its sources changed while it was read");
    buf_add(&history->times, &time, sizeof time);
    return buf_check(
        history->times.failure ? &history->times : &history->readings, err);
}

static int read_samples(struct history *history, const char *path,
                        struct error *err)
{
    AUTO(buf_free) struct buf text = { 0 };

    if (file_read(path, &text, err) < 0)
        return error_wrap(err, "samples.csv");
    buf_string(&text);
    if (buf_check(&text, err) < 0)
        return error_result(err);
    char *rest = text.data;

    strsep(&rest, "\n"); /* the heading */
    while (rest && *rest)
        if (read_sample(history, strsep(&rest, "\n"), err) < 0)
            return error_result(err);
    return 0;
}

int history_read(const char *directory, struct history *out, struct error *err)
{
    AUTO_FREE char *archive = path_join(directory, "archive.rrd");
    AUTO_FREE char *definition = path_join(directory, "definition.yaml");
    AUTO_FREE char *samples = path_join(directory, "samples.csv");
    struct original *original = &out->original;

    if (!archive || !definition || !samples)
        return error_no_memory(err);
    *original =
        (struct original){ .path = archive, .definition_path = definition };
    const int result = original_load(original, err);

    original->path = original->definition_path = NULL;
    if (result < 0)
        return result;
    if (original->blueprint.definition->has_events)
        return error_set(err, ENOTSUP, "left out, as events are not forwarded");
    if (original->image->definition->source_count !=
        original->blueprint.definition->source_count)
        return error_set(err, EAGAIN, "its sources changed while it was read");
    return read_samples(out, samples, err);
}

void history_free(struct history *history)
{
    original_unload(&history->original);
    buf_free(&history->times);
    buf_free(&history->readings);
}

/* ---- Telling ---- */

/* One series. */
struct teller {
    const struct image *image;
    uint32_t column;
    struct record_value value; /* the latest told */
    history_fn *take;
    void *context;
};

/* Of a run of unknown values, only the first says something. */
static int tell(struct teller *teller, usec time, double reading,
                struct error *err)
{
    if (isnan(reading) && isnan(teller->value.reading))
        return 0;
    teller->value.reading = reading;
    return teller->take(teller->context, time, &teller->value, err);
}

/* As in data.csv: averages, or else what the first archive keeps. */
static bool serves(const struct definition *definition, uint32_t index)
{
    const struct archive *archive = &definition->archives[index];
    enum function function = definition->archives[0].function;

    for (uint32_t i = 0; i < definition->archive_count; i++)
        if (definition->archives[i].function == FUNCTION_AVERAGE)
            function = FUNCTION_AVERAGE;
    return function_is_plain(archive->function) &&
           (archive->function == function || archive->steps == 1);
}

/* When the first known row of an archive ends; or USEC_LATEST. */
static usec first_known(const struct teller *teller, uint32_t archive)
{
    const struct ring *ring = &teller->image->rings[archive];

    for (int64_t n = ring->first; n < ring->first + ring->count; n++)
        if (!isnan(image_row(teller->image, archive, n)[teller->column]))
            return SECONDS(n * row_seconds(teller->image->definition, archive));
    return USEC_LATEST;
}

/* The rows that end before `until`: from the finest archive that has any, and
 * before those from the others. Recurses once for each archive at most. */
static int tell_rows(struct teller *teller, usec until, struct error *err)
{
    const struct definition *definition = teller->image->definition;
    int64_t seconds = INT64_MAX;
    uint32_t finest = 0;

    for (uint32_t i = 0; i < definition->archive_count; i++) {
        if (serves(definition, i) && row_seconds(definition, i) < seconds &&
            first_known(teller, i) < until) {
            finest = i;
            seconds = row_seconds(definition, i);
        }
    }
    if (seconds == INT64_MAX)
        return 0;
    const usec first = first_known(teller, finest);
    int result = tell_rows(teller, first, err);
    const double *row;

    for (int64_t n = usec_seconds(first) / seconds;
         result == 0 && SECONDS(n * seconds) < until &&
         (row = image_row(teller->image, finest, n));
         n++)
        result = tell(teller, SECONDS(n * seconds), row[teller->column], err);
    return result;
}

static int tell_source(const struct history *history, struct teller *teller,
                       struct error *err)
{
    const struct definition *definition =
        history->original.blueprint.definition;
    const struct source *source = &definition->sources[teller->column];
    const uint32_t input = definition_input_of(definition, teller->column);
    const size_t count = history->times.size / sizeof(usec);
    const usec *times = (const void *)history->times.data;
    const double *readings = (const void *)history->readings.data;
    const bool is_gauge = source->type == SOURCE_GAUGE;

    teller->value = (struct record_value){ source->name, SOURCE_GAUGE, NAN };
    int result =
        tell_rows(teller, is_gauge && count ? times[0] : USEC_LATEST, err);

    if (!is_gauge)
        teller->value =
            (struct record_value){ source->name, source->type, NAN };
    for (size_t i = 0; i < count && result == 0; i++)
        result = tell(teller, times[i],
                      readings[i * definition->input_count + input], err);
    return result;
}

int history_tell(const struct history *history, history_fn *take, void *context,
                 struct error *err)
{
    const struct definition *definition =
        history->original.blueprint.definition;
    struct teller teller = { .image = history->original.image,
                             .take = take,
                             .context = context };

    for (; teller.column < definition->source_count; teller.column++)
        if (definition->sources[teller.column].type != SOURCE_COMPUTE &&
            tell_source(history, &teller, err) < 0)
            return error_result(err);
    return 0;
}
