#include "fs/core/paths.h"
#include "fs/ingest/ingest.h"

static bool lacks(const struct definition *definition, struct span name)
{
    return definition_find_source(definition, name.text, name.length) < 0;
}

/* What a new source is like, but for its name. */
static struct source model(const struct origin *origin)
{
    struct source source =
        origin->series ? origin->series->source : config_usual_source;

    if (origin->type)
        source.type = *origin->type;
    return source;
}

static struct source source_for(const struct origin *origin, struct span name)
{
    struct source source = model(origin);

    source_name_of_text(name.text, name.length, source.name);
    return source;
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

    for (uint32_t i = 0; origin->in_fields && i < sample->count; i++) {
        const struct source source = source_for(origin, sample->names[i]);

        if (lacks(own, sample->names[i]) &&
            definition_add_source(own, &source, err) < 0)
            return error_result(err);
    }
    if ((tagged && series_label(origin->series, own, err) < 0) ||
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

static int check_directory(struct service *service, const struct node *node,
                           struct error *err)
{
    if (refusals_definition_stands(service, node))
        return error_set(err, EINVAL,
                         "the definition written here was refused, so there "
                         "is no metric yet; correct it and write "
                         "definition.yaml again");

    const char *taken = node_stat_of(service->store, node).children
                            ? paths_in_the_way(service, node)
                            : NULL;

    if (taken)
        return error_set(err, EEXIST,
                         "this directory cannot become a metric while its "
                         "subdirectory \"%s\" has the name of a metric's file; "
                         "rename that first",
                         taken);
    return 0;
}

/* From the template for the sample's path. */
static int consult(const struct origin *origin, struct addressed one,
                   const struct definition **out, struct error *err)
{
    const struct source like = model(origin);
    AUTO(buf_free) struct buf path = { 0 };

    if (one.node)
        store_path(origin->service->store, one.node, &path);
    else
        paths_clean(origin->series->path.data, origin->series->path.size,
                    &path);
    return config_definition_for(origin->config, buf_string(&path), one.sample,
                                 &like, out, err);
}

int growth_choose(const struct origin *origin, struct addressed one,
                  const struct definition **out, struct error *err)
{
    const struct named_series *series = origin->series;
    struct value scratch[MAX_SOURCES];
    const struct value *inputs = NULL;

    if ((one.node ? check_directory(origin->service, one.node, err)
                  : paths_may_make(origin->service, series->path.data,
                                   series->path.size, origin->who, err)) < 0)
        return error_result(err);
    if (origin->allowance && *origin->allowance <= 0)
        return refuse_beyond_allowance(err);
    if (consult(origin, one, out, err) < 0 ||
        adapt(out, one.sample, origin, err) < 0)
        return error_result(err);

    AUTO_FREE struct state *state = state_new(*out, USEC_EARLIEST - 1);
    if (consolidate_check(*out, state, one.sample, scratch, &inputs, err) < 0)
        return error_wrap(err, "the template for this path does not fit");
    return 0;
}

int growth_make_metric(const struct origin *origin, struct node *node,
                       const struct definition *definition, struct error *err)
{
    struct store *store = origin->service->store;
    atomic_long *allowance = origin->allowance;

    if (allowance && (*allowance)-- <= 0)
        refuse_beyond_allowance(err);
    else if (store_create(store, node, definition, 0, ALLOT_AS_IT_FILLS, err) ==
             0)
        return 0;
    if (allowance)
        ++*allowance;
    return store_is_metric(store, node) ? 0 : error_result(err);
}

/* Version 1.1 gave a field the source with the nearest name. One of its types
 * goes on taking that field, unless the line has another for it. */
static int heir_of(const struct definition *definition, const struct line *line,
                   struct span field)
{
    char name[MAX_SOURCE_NAME + 1];

    source_name_of_text(field.text, field.length, name);
    for (uint32_t i = 0; i < line->sample.count; i++)
        if (span_equal(line->names[i], span_of(name)))
            return -1;

    const int found = definition_find_source(definition, name, strlen(name));

    return found < 0 || source_is_tracked(definition->sources[found].type)
               ? -1
               : found;
}

void growth_name_sources(const struct origin *origin, struct node *node,
                         struct line *line, struct buf *room)
{
    AUTO(definition_releasep)
    const struct definition *definition =
        node ? store_definition(origin->service->store, node) : NULL;
    const size_t size = MAX_SOURCE_NAME + 1;
    char *name = buf_room(room, line->sample.count * size);
    struct error ignored;

    if (!definition) /* only a template with sources can answer this */
        consult(origin, (struct addressed){ node, &(struct sample){ 0 } },
                &definition, &ignored);
    for (uint32_t i = 0; i < line->sample.count; i++, name += size) {
        const struct span field = line->names[i];

        source_name_unique(field.text, field.length, name);

        const int heir = definition && lacks(definition, span_of(name))
                             ? heir_of(definition, line, field)
                             : -1;

        if (heir >= 0)
            memcpy(name, definition->sources[heir].name, size);
        line->names[i] = span_of(name);
    }
}

bool growth_is_due(const struct origin *origin, struct addressed one)
{
    AUTO(definition_releasep)
    const struct definition *definition =
        origin->in_fields ? store_definition(origin->service->store, one.node)
                          : NULL;

    for (uint32_t i = 0; definition && i < one.sample->count; i++)
        if (lacks(definition, one.sample->names[i]))
            return true;
    return false;
}

int growth_add_sources(const struct origin *origin,
                       const struct addressed *samples, size_t count,
                       struct error *err)
{
    g_autoptr(GArray) sources =
        g_array_new(false, false, sizeof(struct source));

    for (const struct addressed *one = samples; one < samples + count; one++) {
        for (uint32_t i = 0;
             one->node == samples->node && i < one->sample->count; i++) {
            const struct source source =
                source_for(origin, one->sample->names[i]);

            g_array_append_val(sources, source);
        }
    }
    if (store_add_sources(origin->service->store, samples->node,
                          (const void *)sources->data, sources->len, err) == 0)
        return 0;
    return count > 1 ? growth_add_sources(origin, samples, 1, err)
                     : error_wrap(err, "add a source for a new field");
}
