#include "fs/formats/rrd/rrd_events.h"

#include <errno.h>
#include <stdio.h>

#include "store/base/cleanup.h"
#include "store/series/events.h"

static const struct gauge {
    const char *suffix;
    enum figure figure;
    double percent;
} gauges[] = {
    { "", FIGURE_AVERAGE, 0 },         { "_count", FIGURE_COUNT, 0 },
    { "_sum", FIGURE_SUM, 0 },         { "_min", FIGURE_MIN, 0 },
    { "_max", FIGURE_MAX, 0 },         { "_p50", FIGURE_PERCENTILE, 50 },
    { "_p95", FIGURE_PERCENTILE, 95 }, { "_p99", FIGURE_PERCENTILE, 99 },
};

static uint32_t gauges_of(const struct source *source)
{
    uint32_t count = 0;

    while (count < COUNT_OF(gauges) &&
           (source->percentiles || gauges[count].figure != FIGURE_PERCENTILE))
        count++;
    return count;
}

uint32_t rrd_events_source_count(const struct definition *definition)
{
    uint32_t count = 0;

    for (uint32_t i = 0; i < definition->source_count; i++)
        count +=
            definition->has_events ? gauges_of(&definition->sources[i]) : 1;
    return count;
}

static int define(const struct definition *events, struct definition *own,
                  struct error *err)
{
    own->source_count = 0;
    for (uint32_t a = 0; a < own->archive_count; a++)
        own->archives[a].xff = 0.5;
    for (uint32_t i = 0; i < events->source_count; i++) {
        for (uint32_t g = 0; g < gauges_of(&events->sources[i]); g++) {
            struct source source = { .heartbeat = 2 * events->step,
                                     .min = NAN,
                                     .max = NAN };
            char text[2 * MAX_SOURCE_NAME];

            snprintf(text, sizeof text, "%.*s%s",
                     MAX_SOURCE_NAME - (int)strlen(gauges[g].suffix),
                     events->sources[i].name, gauges[g].suffix);
            source_name_of_text(text, strlen(text), source.name);
            if (definition_add_source(own, &source, err) < 0)
                return error_result(err);
        }
    }
    return definition_seal(own, err);
}

static void fill_row(const struct image *events, uint32_t archive, int64_t n,
                     struct census *census, double *cell)
{
    for (uint32_t i = 0; i < events->definition->source_count; i++) {
        const bool lost = events_count(events, archive, i, n, n, census) > 0;

        for (uint32_t g = 0; g < gauges_of(&events->definition->sources[i]);
             g++)
            *cell++ = lost ? NAN
                           : census_figure(census, gauges[g].figure,
                                           gauges[g].percent);
    }
}

int rrd_events_convert(struct image **image, struct error *err)
{
    const struct image *events = *image;

    if (!events->definition->has_events)
        return 0;
    const usec last_update = events->state->last_update;
    const usec end = last_update +
                     floor_mod(-last_update, SECONDS(events->definition->step));
    AUTO(definition_discardp)
    struct definition *definition = definition_clone(events->definition);
    AUTO_FREE struct census *census = census_new();
    struct image *converted;

    if (!definition || !census)
        return error_no_memory(err);
    if (define(events->definition, definition, err) < 0 ||
        image_new(definition, end, &converted, err) < 0)
        return error_wrap(err, "its events, as sources for RRDtool");
    converted->state->sampled = events->state->sampled;
    for (uint32_t a = 0; a < definition->archive_count; a++)
        for (int64_t n = row_oldest(definition, a, end);
             n <= row_newest(definition, a, end); n++)
            fill_row(events, a, n, census, image_row(converted, a, n));
    image_free(*image);
    *image = converted;
    return 0;
}
