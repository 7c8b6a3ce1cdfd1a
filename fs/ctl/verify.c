#include "fs/ctl/verify.h"

#include <math.h>

#include "fs/formats/imported.h"

static bool same_shape(const struct definition *a, const struct definition *b)
{
    if (a->source_count != b->source_count || a->row_cells != b->row_cells ||
        a->archive_count != b->archive_count)
        return false;
    for (uint32_t i = 0; i < a->archive_count; i++)
        if (a->archives[i].function != b->archives[i].function ||
            row_seconds(a, i) != row_seconds(b, i))
            return false;
    return true;
}

static const char *name_at(const struct definition *definition, uint32_t cell)
{
    uint32_t source = definition->source_count - 1;

    while (definition->sources[source].first_cell > cell)
        source--;
    return definition->sources[source].name;
}

static int verify_archive(const struct original *original,
                          const struct original *copy, uint32_t archive,
                          struct error *err)
{
    const struct definition *definition = original->image->definition;
    const usec time = original->image->state->last_update;
    const usec copy_time = copy->image->state->last_update;
    int64_t first = row_oldest(definition, archive, time);
    int64_t last = row_newest(definition, archive, time);

    if (copy_time > time) {
        /* Later samples rewrite a season, and push old rows out. */
        if (function_is_seasonal(definition->archives[archive].function))
            return 0;
        first += row_newest(definition, archive, copy_time) - last;
    } else if (copy_time >= original->last_written) {
        /* Whisper's last coarse slot is still the copy's open row. The open
         * row of events is as good as any. */
        last =
            row_newest(definition, archive, copy_time) + definition->has_events;
    }
    for (int64_t n = first; n <= last; n++) {
        const double *row = image_row(original->image, archive, n);
        const double *copied = image_row(copy->image, archive, n);

        for (uint32_t i = 0; i < definition->row_cells; i++) {
            const double value = copied ? copied[i] : NAN;

            if (!imported_same(row[i], value,
                               original->is_dump && !definition->has_events))
                return error_set(
                    err, EIO,
                    "the mount differs: %s at %lld in archive %u is %.17g "
                    "there, and %.17g here",
                    name_at(definition, i),
                    (long long)(n * row_seconds(definition, archive)),
                    archive + 1, value, row[i]);
        }
    }
    return 0;
}

int verify_copy(const struct original *original, const struct original *copy,
                struct error *err)
{
    const struct definition *definition = original->image->definition;

    if (!same_shape(definition, copy->image->definition))
        return error_set(err, EIO,
                         "the mount differs: the metric there has other "
                         "sources or archives");
    if (original->definition_path &&
        !definition_equal(original->blueprint.definition,
                          copy->blueprint.definition))
        return error_set(err, EIO, "the mount differs in definition.yaml");
    for (uint32_t i = 0; i < definition->archive_count; i++)
        if (verify_archive(original, copy, i, err) < 0)
            return error_result(err);
    return 0;
}
