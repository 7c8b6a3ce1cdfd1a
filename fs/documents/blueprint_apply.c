#include "fs/documents/blueprint_apply.h"

#include "fs/formats/imported.h"
#include "fs/formats/rrd/rrd_view.h"
#include "store/base/cleanup.h"
#include "store/history/rewrite.h"

/* For each new source, the index of the old one that it continues. */
struct lineage {
    int origins[MAX_SOURCES];
    bool claimed[MAX_SOURCES]; /* by old index */
};

static int find(const struct definition *definition, const char *name)
{
    return definition_find_source(definition, name, strlen(name));
}

static bool claim(struct lineage *lineage, uint32_t source, int origin)
{
    if (origin < 0 || lineage->claimed[origin] || lineage->origins[source] >= 0)
        return false;
    lineage->origins[source] = origin;
    lineage->claimed[origin] = true;
    return true;
}

static int claim_renamed(const struct definition *old,
                         const struct blueprint *blueprint,
                         struct lineage *lineage, struct error *err)
{
    const struct definition *new = blueprint->definition;

    for (uint32_t i = 0; blueprint->was && i < new->source_count; i++) {
        const char *was = blueprint->was[i];
        const int origin = find(old, was);

        if (origin >= 0 && !claim(lineage, i, origin))
            return error_set(err, EINVAL, "two sources have \"was: %s\"", was);
        /* If the new name is there, the renaming was done on an earlier run. */
        if (*was && origin < 0 && find(old, new->sources[i].name) < 0)
            return error_set(err, EINVAL,
                             "source %s has \"was: %s\", but the metric has no "
                             "source of that name",
                             new->sources[i].name, was);
    }
    return 0;
}

static void claim_by_name(const struct definition *old,
                          const struct source *sources, uint32_t count,
                          struct lineage *lineage)
{
    for (uint32_t i = 0; i < count; i++)
        claim(lineage, i, find(old, sources[i].name));
}

static int trace(const struct definition *old,
                 const struct blueprint *blueprint, struct lineage *lineage,
                 struct error *err)
{
    const struct definition *new = blueprint->definition;
    AUTO_FREE struct source *shortened = rrd_view_sources(new);

    if (!shortened)
        return error_no_memory(err);
    memset(lineage->claimed, 0, sizeof lineage->claimed);
    for (uint32_t i = 0; i < MAX_SOURCES; i++)
        lineage->origins[i] = -1;
    if (claim_renamed(old, blueprint, lineage, err) < 0)
        return error_result(err);
    claim_by_name(old, new->sources, new->source_count, lineage);
    claim_by_name(old, shortened, new->source_count, lineage);
    return 0;
}

/* An equal definition is a change only if it makes sources trade histories.
 * One that would drop a history is "b was a, and a new a" on its second run. */
static bool changes(const struct definition *old, const struct definition *new,
                    const struct lineage *lineage)
{
    bool traded = false;

    if (!definition_equal(old, new))
        return true;
    for (uint32_t i = 0; i < new->source_count; i++) {
        if (lineage->origins[i] < 0)
            return false;
        traded |= lineage->origins[i] != (int)i;
    }
    return traded;
}

int blueprint_changes(const struct definition *old,
                      const struct blueprint *blueprint, struct error *err)
{
    struct lineage lineage;

    if (trace(old, blueprint, &lineage, err) < 0)
        return error_result(err);
    return changes(old, blueprint->definition, &lineage);
}

static int rewrite(void *context, struct image **image, struct error *err)
{
    const struct blueprint *blueprint = *(const struct blueprint **)context;
    const struct definition *definition = blueprint->definition;
    struct image *old = *image;
    struct image *new = NULL;
    struct lineage lineage;
    bool lossy = false;

    if (trace(old->definition, blueprint, &lineage, err) < 0)
        return error_result(err);
    if (blueprint->start && blueprint->start != old->state->last_update &&
        !imported_has_history(old)) {
        if (image_new(definition, blueprint->start, &new, err) < 0)
            return error_result(err);
    } else if (changes(old->definition, definition, &lineage)) {
        if (rewrite_redefine(old, definition, lineage.origins, &new, &lossy,
                             err) < 0)
            return error_result(err);
    } else {
        return REWRITE_NOTHING;
    }
    image_free(old);
    *image = new;
    return lossy ? REWRITE_LOSSY : REWRITE_LOSSLESS;
}

int blueprint_apply(struct store *store, struct node *node,
                    const struct blueprint *blueprint, struct error *err)
{
    return store_rewrite(store, node, rewrite, (void *)&blueprint, err);
}
