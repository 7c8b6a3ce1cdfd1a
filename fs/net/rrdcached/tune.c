/* TUNE. The change is worked out inside store_rewrite(), from the definition
 * that it replaces, so two at once cannot undo each other. */
#include <math.h>
#include <unistd.h>

#include "fs/net/rrdcached/command.h"
#include "fs/net/rrdcached/tuning.h"
#include "store/base/cleanup.h"
#include "store/history/rewrite.h"

struct command_line {
    const char *const *words;
    size_t count;
};

static bool changes_nothing(const struct definition *old,
                            const struct tuning *tuning)
{
    for (uint32_t i = 0; i < old->source_count; i++)
        if (tuning->origins[i] != (int)i || tuning->reset[i])
            return false;
    return definition_equal(old, tuning->definition);
}

/* Gives one source the Holt-Winters state of `fresh`, a new metric's. */
static bool reset_forecast(struct image *image, const struct state *fresh,
                           uint32_t source)
{
    const struct definition *definition = image->definition;
    bool had_one = false;

    for (uint32_t i = 0; i < definition->archive_count; i++) {
        struct archive_state *archive = &image->state->archives[i];

        if (function_is_plain(definition->archives[i].function))
            continue;
        had_one = true;
        archive->cells[source] = fresh->archives[i].cells[source];
        for (size_t row = 0;
             archive->season && row < definition->archives[i].rows; row++)
            archive->season[row * definition->source_count + source] = NAN;
    }
    return had_one;
}

static int rewrite(void *context, struct image **image, struct error *err)
{
    const struct command_line *line = context;
    AUTO(tuning_free) struct tuning tuning = { 0 };
    AUTO(image_freep) struct image *new = NULL;
    bool lossy = false;

    if (tuning_plan((*image)->definition, line->words, line->count, &tuning,
                    err) < 0 ||
        rewrite_redefine(*image, tuning.definition, tuning.origins, &new,
                         &lossy, err) < 0)
        return error_result(err);

    AUTO_FREE struct state *fresh =
        state_new(new->definition, new->state->last_update);

    if (!fresh)
        return error_no_memory(err);
    for (uint32_t i = 0; i < new->definition->source_count; i++)
        if (tuning.origins[i] >= 0 && tuning.reset[tuning.origins[i]])
            lossy |= reset_forecast(new, fresh, i);
    image_free(*image);
    *image = TAKE(new);
    return lossy ? REWRITE_LOSSY : REWRITE_LOSSLESS;
}

/* Munin tunes every file to what it is already: that must not cost a copy. */
static int tune(struct store *store, struct node *node,
                struct command_line *line, struct error *err)
{
    AUTO(definition_releasep)
    const struct definition *old = store_definition(store, node);
    AUTO(tuning_free) struct tuning tuning = { 0 };

    if (old && tuning_plan(old, line->words, line->count, &tuning, err) < 0)
        return error_result(err);
    if (old && changes_nothing(old, &tuning))
        return 0;
    return store_rewrite(store, node, rewrite, line, err);
}

int command_tune(struct request *request, struct error *err)
{
    AUTO(place_free) struct place place = { 0 };
    size_t count;
    int64_t stated;

    if (request_metric(request, W_OK, &place, err) < 0)
        return error_result(err);

    AUTO_FREE const char **words = words_rest(&request->words, &count);

    if (!words)
        return error_no_memory(err);
    if (count < 2 || !word_integer(words[0], &stated) ||
        stated != (int64_t)count - 1)
        return request_usage(request, err);
    if (tune(request->service->store, place.node,
             &(struct command_line){ words + 2, count - 2 }, err) < 0) {
        const struct error cause = *err;

        request_record(request, place.node, "TUNE", &cause);
        return error_set(err, cause.code, "Got error %s", cause.text);
    }
    buf_add_text(request->out, "0 Success\n");
    return 0;
}
