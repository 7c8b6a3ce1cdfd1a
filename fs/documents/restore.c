#include "fs/documents/restore.h"

#include "fs/formats/imported.h"
#include "fs/formats/rrd/rrd_layout.h"
#include "fs/formats/rrd/rrd_view.h"
#include "store/base/cleanup.h"

struct restoration {
    struct image **image;
    bool rounded;
};

/* ---- Definitions ---- */

static bool alike_source(const struct source *old, const char *short_name,
                         const struct source *new, bool rounded)
{
    if (old->type != new->type || (strcmp(short_name, new->name) != 0 &&
                                   strcmp(old->name, new->name) != 0))
        return false;
    if (old->type == SOURCE_COMPUTE)
        return formula_equal(&old->formula, &new->formula);
    return (old->heartbeat == new->heartbeat ||
            old->heartbeat == HEARTBEAT_AUTO) &&
           imported_same(old->min, new->min, rounded) &&
           imported_same(old->max, new->max, rounded);
}

static bool alike_archive(const struct archive *old, const struct archive *new,
                          bool rounded)
{
    if (old->function != new->function || old->steps != new->steps ||
        old->rows != new->rows)
        return false;
    return imported_same_fields(rrd_archive_fields(old->function), old, new,
                                rounded);
}

/* 1 if exporting a metric defined by `old` could give `new`; else 0. */
static int alike(const struct definition *old, const struct definition *new,
                 bool rounded, struct error *err)
{
    AUTO_FREE struct source *shortened = rrd_view_sources(old);

    if (!shortened)
        return error_no_memory(err);
    if (old->step != new->step || old->source_count != new->source_count ||
        old->archive_count != new->archive_count ||
        old->rrd_version != new->rrd_version)
        return 0;
    for (uint32_t i = 0; i < old->source_count; i++)
        if (!alike_source(&old->sources[i], shortened[i].name, &new->sources[i],
                          rounded))
            return 0;
    for (uint32_t i = 0; i < old->archive_count; i++)
        if (!alike_archive(&old->archives[i], &new->archives[i], rounded))
            return 0;
    return 1;
}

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

static int rewrite(void *context, struct image **image, struct error *err)
{
    const struct restoration *restoration = context;
    struct image *old = *image;
    struct image *new = *restoration->image;
    const bool rounded = restoration->rounded;
    const int is_alike = alike(old->definition, new->definition, rounded, err);

    if (is_alike < 0)
        return is_alike;

    const bool same = is_alike && keep_content(old, new, rounded);
    if (same && same_heartbeats(old, new))
        return REWRITE_NOTHING;
    /* If only a heartbeat differs, then someone has edited it on purpose. */
    if (is_alike && !same)
        keep_definition(old->definition, new);
    else if (keep_extras(old->definition, new, err) < 0)
        return error_result(err);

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
    const int is_alike =
        old ? alike(old, (*image)->definition, rounded, err) : 0;
    if (is_alike < 0)
        return is_alike;
    if (is_alike)
        keep_definition(old, *image);
    else if (old && keep_extras(old, *image, err) < 0)
        return error_result(err);
    return store_replace(store, node, *image, err);
}
