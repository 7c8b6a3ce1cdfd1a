#include "fs/ingest/growth.h"

#include "store/base/cleanup.h"
#include "store/history/rewrite.h"

static bool lacks(const struct definition *definition, struct span name)
{
    return definition_find_source(definition, name.text, name.length) < 0;
}

static int add_gauges(struct definition *definition,
                      const struct sample *sample, struct error *err)
{
    for (uint32_t i = 0; i < sample->count; i++) {
        const struct span name = sample->names[i];
        struct source source = config_usual_source;

        source_name_of_text(name.text, name.length, source.name);
        if (lacks(definition, name) &&
            definition_add_source(definition, &source, err) < 0)
            return error_result(err);
    }
    return 0;
}

/* Replaces a template's definition by one with what the line adds to it. */
static int adapt(const struct definition **definition,
                 const struct sample *sample, const struct origin *origin,
                 struct error *err)
{
    const bool tagged = origin->series && origin->series->tag_count;

    if (!tagged && !origin->in_fields)
        return 0;

    AUTO(definition_discardp)
    struct definition *own = definition_clone(*definition);
    if (!own)
        return error_no_memory(err);
    if ((tagged && series_label(origin->series, own, err) < 0) ||
        (origin->in_fields && add_gauges(own, sample, err) < 0) ||
        definition_seal(own, err) < 0)
        return error_result(err);
    definition_release(*definition);
    *definition = TAKE(own);
    return 0;
}

static int refuse_beyond_allowance(struct error *err)
{
    return error_set(err, EDQUOT,
                     "this listener has made as many metrics as its "
                     "max_metrics allows; raise that, or send fewer names");
}

/* The definition that the sample would make at a path, if that will take it. */
static int choose(const char *path, const struct sample *sample,
                  const struct origin *origin, const struct definition **out,
                  struct error *err)
{
    AUTO(definition_releasep) const struct definition *definition = NULL;
    struct value scratch[MAX_SOURCES];
    const struct value *inputs = NULL;

    if (origin->allowance && *origin->allowance <= 0)
        return refuse_beyond_allowance(err);
    if (config_definition_for(origin->config, path, sample,
                              origin->series ? &origin->series->source
                                             : &config_usual_source,
                              &definition, err) < 0 ||
        adapt(&definition, sample, origin, err) < 0)
        return error_result(err);

    AUTO_FREE struct state *state = state_new(definition, USEC_EARLIEST - 1);
    if (!state)
        return error_no_memory(err);
    if (consolidate_check(definition, state, sample, scratch, &inputs, err) < 0)
        return error_wrap(err, "the template for this path does not fit");
    *out = TAKE(definition);
    return 0;
}

/* The same for a plain directory. */
static int choose_for(struct service *service, struct node *node,
                      const struct sample *sample, const struct origin *origin,
                      const struct definition **out, struct error *err)
{
    AUTO(buf_free) struct buf path = { 0 };
    struct node_stat stat;

    if (refusals_definition_stands(service, node))
        return error_set(err, EINVAL,
                         "the definition written here was refused, so there "
                         "is no metric yet; correct it and write "
                         "definition.yaml again");
    store_stat(service->store, node, &stat);
    for (const char *const *name = service->reserved_names;
         stat.children && *name; name++) {
        AUTO(node_releasep)
        struct node *child =
            store_child(service->store, node, *name, strlen(*name));

        if (child)
            return error_set(err, EEXIST,
                             "this directory cannot become a metric while its "
                             "subdirectory \"%s\" has the name of a metric's "
                             "file; rename that first",
                             *name);
    }
    store_path(service->store, node, &path);

    const char *text = buf_string(&path);
    if (buf_check(&path, err) < 0)
        return error_result(err);
    return choose(text, sample, origin, out, err);
}

int growth_judge_path(const char *path, const struct sample *sample,
                      const struct origin *origin, struct error *err)
{
    AUTO(definition_releasep) const struct definition *definition = NULL;

    return choose(path, sample, origin, &definition, err);
}

int growth_judge_directory(struct service *service, struct node *node,
                           const struct sample *sample,
                           const struct origin *origin, struct error *err)
{
    AUTO(definition_releasep) const struct definition *definition = NULL;

    return choose_for(service, node, sample, origin, &definition, err);
}

static int create(struct service *service, struct node *node,
                  const struct definition *definition, atomic_long *allowance,
                  struct error *err)
{
    const int result =
        allowance && (*allowance)-- <= 0
            ? refuse_beyond_allowance(err)
            : store_create(service->store, node, definition, 0, err);

    if (allowance && result < 0)
        ++*allowance;
    return result;
}

int growth_make_metric(struct service *service, struct node *node,
                       const struct sample *sample, const struct origin *origin,
                       struct error *err)
{
    AUTO(definition_releasep) const struct definition *definition = NULL;

    if (choose_for(service, node, sample, origin, &definition, err) == 0 &&
        create(service, node, definition, origin->allowance, err) == 0)
        return 0;
    return store_is_metric(service->store, node) ? 0 : error_result(err);
}

bool growth_is_due(struct service *service, const struct node *node,
                   const struct sample *sample, const struct origin *origin)
{
    AUTO(definition_releasep)
    const struct definition *definition =
        origin->in_fields ? store_definition(service->store, node) : NULL;

    for (uint32_t i = 0; definition && i < sample->count; i++)
        if (lacks(definition, sample->names[i]))
            return true;
    return false;
}

/* Works from the definition that it replaces, so two at once lose nothing. */
static int widen(void *context, struct image **image, struct error *err)
{
    const struct sample *sample = *(const struct sample **)context;
    const uint32_t had = (*image)->definition->source_count;
    AUTO(definition_discardp)
    struct definition *wider = definition_clone((*image)->definition);
    struct image *widened = NULL;
    int origins[MAX_SOURCES];
    bool lossy = false;

    if (!wider)
        return error_no_memory(err);
    if (add_gauges(wider, sample, err) < 0 || definition_seal(wider, err) < 0)
        return error_result(err);
    if (wider->source_count == had)
        return REWRITE_NOTHING;
    for (uint32_t i = 0; i < wider->source_count; i++)
        origins[i] = i < had ? (int)i : -1;
    if (rewrite_redefine(*image, wider, origins, &widened, &lossy, err) < 0)
        return error_result(err);
    image_free(*image);
    *image = widened;
    return lossy ? REWRITE_LOSSY : REWRITE_LOSSLESS;
}

int growth_add_sources(struct service *service, struct node *node,
                       const struct sample *sample, struct error *err)
{
    if (store_rewrite(service->store, node, widen, (void *)&sample, err) < 0)
        return error_wrap(err, "add a source for a new field");
    return 0;
}
