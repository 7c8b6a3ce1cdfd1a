#include "fs/documents/restore.h"

#include "fs/formats/imported.h"
#include "fs/formats/rrd/enclosure.h"
#include "fs/formats/rrd/rrd_view.h"
#include "store/base/cleanup.h"

struct restoration {
    struct image **image;
    bool rounded;
};

/* ---- Definitions ---- */

static int keep_long_names(const struct definition *old, struct definition *new,
                           struct error *err)
{
    AUTO_FREE struct source *shortened = rrd_view_sources(old);

    if (!shortened)
        return error_no_memory(err);
    for (uint32_t i = 0; i < old->source_count; i++) {
        const char *name = old->sources[i].name;
        const int heir = definition_find_source(new, shortened[i].name,
                                                strlen(shortened[i].name));

        if (heir >= 0 && definition_find_source(new, name, strlen(name)) < 0)
            memcpy(new->sources[heir].name, name, sizeof new->sources->name);
    }
    return 0;
}

static int keep_extras(const struct definition *old, struct image *image,
                       struct error *err)
{
    AUTO(definition_discardp)
    struct definition *new = definition_clone(image->definition);

    if (!new)
        return error_no_memory(err);
    new->mode = old->mode;
    new->old = old->old;
    new->samples_budget = old->samples_budget;
    if (old->unit && definition_set_unit(new, old->unit, err) < 0)
        return error_result(err);
    for (uint32_t i = 0; i < old->label_count; i++)
        if (definition_add_label(new, old->labels[i].name, old->labels[i].value,
                                 err) < 0)
            return error_result(err);
    if (keep_long_names(old, new, err) < 0 || definition_seal(new, err) < 0)
        return error_result(err);
    imported_set_definition(image, new);
    return 0;
}

static void keep_definition(const struct definition *old, struct image *image)
{
    const struct source *written = image->definition->sources;

    for (uint32_t i = 0; i < old->source_count; i++)
        if (old->sources[i].heartbeat == HEARTBEAT_AUTO &&
            written[i].heartbeat != HEARTBEAT_AUTO)
            state_assume_heartbeat(image->state, written[i].heartbeat);
    imported_set_definition(image, old);
}

/* ---- Content, of images that are defined alike ---- */

/* Gives `new` the old cells that it has rounded, and says whether that was all
 * of its cells. */
static bool keep_digits(const struct image *old, struct image *new,
                        uint32_t archive, bool rounded)
{
    const struct definition *definition = new->definition;
    const usec time = new->state->last_update;
    const int64_t newest = row_newest(definition, archive, time);
    bool same = true;

    for (int64_t n = row_oldest(definition, archive, time); n <= newest; n++) {
        const double *exact = image_row(old, archive, n);
        double *row = image_row(new, archive, n);

        same &= exact != NULL;
        for (uint32_t j = 0; exact && j < definition->source_count; j++) {
            if (imported_same(exact[j], row[j], rounded))
                row[j] = exact[j];
            else
                same = false;
        }
    }
    return same;
}

static bool keep_content(const struct image *old, struct image *new,
                         bool rounded)
{
    bool same =
        imported_same_state(old->definition, old->state, new->state, rounded);

    for (uint32_t i = 0; i < old->definition->archive_count; i++)
        same &= keep_digits(old, new, i, rounded);
    return same;
}

static bool same_heartbeats(const struct image *old, const struct image *new)
{
    for (uint32_t i = 0; i < old->definition->source_count; i++)
        if (old->definition->sources[i].type != SOURCE_COMPUTE &&
            state_heartbeat(old->definition, old->state, i) !=
                state_heartbeat(new->definition, new->state, i))
            return false;
    return true;
}

/* ---- Putting it in place ---- */

int restore_check(const struct definition *old, const struct definition *new,
                  struct error *err)
{
    if (!old || !old->has_events || new->has_events)
        return 0;
    return error_set(err, EINVAL,
                     "this is a metric of events, but that file has only rows, "
                     "as has any that rrdtool wrote; to replace the events "
                     "with those, remove the metric first");
}

/* Gives `new` what its file could not say, from the definition or the whole
 * image that it replaces. Returns 0 if it has nothing new to say, or else 1. */
static int inherit(const struct definition *definition, const struct image *old,
                   struct image *new, bool rounded, struct error *err)
{
    if (restore_check(definition, new->definition, err) < 0)
        return error_result(err);
    if (new->definition->has_events) {
        const int same = old && definition->has_events
                             ? enclosure_is_same(old, new, err)
                             : 0;

        return same < 0 ? same : !same;
    }

    const int alike = imported_alike(definition, new->definition, rounded, err);
    if (alike < 0)
        return alike;

    const bool same = alike && old && keep_content(old, new, rounded);
    if (same && same_heartbeats(old, new))
        return 0;
    /* If only a heartbeat differs, then someone has edited it on purpose. */
    if (alike && !same)
        keep_definition(definition, new);
    else if (keep_extras(definition, new, err) < 0)
        return error_result(err);
    return 1;
}

static int rewrite(void *context, struct image **image, struct error *err)
{
    const struct restoration *restoration = context;
    struct image *old = *image;
    const int differs = inherit(old->definition, old, *restoration->image,
                                restoration->rounded, err);

    if (differs <= 0)
        return differs < 0 ? differs : REWRITE_NOTHING;

    const bool lossy = imported_has_history(old);
    image_free(old);
    *image = TAKE(*restoration->image);
    return lossy ? REWRITE_LOSSY : REWRITE_LOSSLESS;
}

int restore_metric(struct store *store, struct node *node, struct image **image,
                   bool rounded, struct error *err)
{
    struct restoration restoration = { image, rounded };
    const int result = store_rewrite(store, node, rewrite, &restoration, err);

    if (!*image || (result != -ENODATA && result != -EIO))
        return result;

    /* A plain directory, or a metric too damaged to read. */
    AUTO(definition_releasep)
    const struct definition *old = store_definition(store, node);
    if (old && inherit(old, NULL, *image, rounded, err) < 0)
        return error_result(err);
    return store_replace(store, node, *image, err);
}
