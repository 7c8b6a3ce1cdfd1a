#include "fs/query/members.h"

#include <fnmatch.h>

#include "store/base/cleanup.h"

struct filter {
    const struct render_request *request;
    members_fn *visit;
    void *context;
};

/* `wanted` is "name:value", and either half may hold colons of its own. */
static bool has_label(const struct definition *definition, const char *wanted)
{
    for (uint32_t i = 0; i < definition->label_count; i++) {
        const struct label *label = &definition->labels[i];
        const size_t length = strlen(label->name);

        if (strncmp(wanted, label->name, length) == 0 &&
            wanted[length] == ':' &&
            strcmp(wanted + length + 1, label->value) == 0)
            return true;
    }
    return false;
}

static bool passes(const struct query *query, const char *name,
                   const struct definition *definition)
{
    if (query->match && fnmatch(query->text + query->match, name, 0) != 0)
        return false;
    for (uint16_t i = 0; i < query->label_count; i++)
        if (!has_label(definition, query->text + query->labels[i]))
            return false;
    return true;
}

static int visit_member(void *context, const struct walk_entry *entry,
                        struct error *err)
{
    const struct filter *filter = context;
    const struct render_request *request = filter->request;

    if (!entry->readable || !entry->stat.is_metric)
        return 0;
    AUTO(definition_releasep)
    const struct definition *definition =
        store_definition(request->service->store, entry->node);

    if (!definition || !passes(request->query, entry->name, definition))
        return 0;
    return filter->visit(filter->context, entry, definition, err);
}

int members_walk(const struct render_request *request, members_fn *visit,
                 void *context, struct error *err)
{
    struct filter filter = { request, visit, context };

    return walk_tree(request->service->store, request->node, request->who,
                     visit_member, &filter, err);
}
