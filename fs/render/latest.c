/* `last` and `value`. */
#include "fs/render/latest.h"

#include <math.h>

#include "fs/render/render.h"
#include "store/base/calendar.h"
#include "store/base/cleanup.h"
#include "store/base/output.h"

void render_sample_line(struct buf *out, usec time, const struct value *values,
                        uint32_t count)
{
    char text[CALENDAR_MAX + VALUE_TEXT_MAX];

    buf_add(out, text, (size_t)(calendar_epoch(text, time) - text));
    text[0] = ':';
    for (uint32_t i = 0; i < count; i++)
        buf_add(out, text, (size_t)(value_format(text + 1, values[i]) - text));
    buf_add_char(out, '\n');
}

int render_last(const struct render_request *request, struct buf *out,
                struct error *err)
{
    AUTO(image_freep) struct image *image = NULL;
    struct value values[MAX_SOURCES];
    uint32_t count = 0;

    if (store_read(request->service->store, request->node, NULL, NULL, &image,
                   err) < 0)
        return error_result(err);
    for (uint32_t i = 0; i < image->definition->source_count; i++)
        if (image->definition->sources[i].type != SOURCE_COMPUTE)
            values[count++] = image->state->sources[i].last;
    if (image->state->sampled)
        render_sample_line(out, image->state->last_update, values, count);
    return buf_check(out, err);
}

bool latest_is_stale(const struct image *image, uint32_t source, usec now)
{
    return now - image->state->last_update >
           SECONDS(state_heartbeat(image->definition, image->state, source));
}

void latest_values(const struct image *image, usec now,
                   double values[MAX_SOURCES])
{
    const struct definition *definition = image->definition;
    bool stale[MAX_SOURCES];

    for (uint32_t i = 0; i < definition->source_count; i++) {
        const struct source *source = &definition->sources[i];
        const struct formula *formula = &source->formula;

        /* A computed source has no heartbeat, but its operands have. */
        stale[i] =
            source->type != SOURCE_COMPUTE && latest_is_stale(image, i, now);
        for (uint8_t t = 0; t < formula->count; t++)
            if (formula->tokens[t].code == FORMULA_SOURCE)
                stale[i] |= stale[formula->tokens[t].operand];
        values[i] = stale[i] ? NAN : image->state->sources[i].rate;
    }
}

int render_value(const struct render_request *request, struct buf *out,
                 struct error *err)
{
    AUTO(image_freep) struct image *image = NULL;
    double values[MAX_SOURCES];

    if (store_read(request->service->store, request->node, NULL, NULL, &image,
                   err) < 0)
        return error_result(err);
    latest_values(image, request->now, values);
    for (uint32_t i = 0; i < image->definition->source_count; i++) {
        if (i > 0)
            buf_add_char(out, ' ');
        if (isnan(values[i]))
            buf_add_char(out, 'U');
        else
            output_number(out, values[i]);
    }
    buf_add_char(out, '\n');
    return buf_check(out, err);
}
