#include "fs/core/walk.h"

#include <fnmatch.h>
#include <unistd.h>

#include "store/base/cleanup.h"

enum {
    BATCH = 32
};

struct walker {
    const struct render_request *request;
    struct store *store;
    walk_fn *visit;
    void *context;
    struct buf path;
};

struct child {
    struct node *node; /* a reference */
    size_t name;       /* its place in `names` */
};

struct listing {
    struct buf children; /* of struct child */
    struct buf names;
};

static struct child *children_of(const struct listing *listing, size_t *count)
{
    *count = listing->children.size / sizeof(struct child);
    return (struct child *)(void *)listing->children.data;
}

static void listing_free(struct listing *listing)
{
    size_t count;
    const struct child *children = children_of(listing, &count);

    for (size_t i = 0; i < count; i++)
        node_release(children[i].node);
    buf_free(&listing->children);
    buf_free(&listing->names);
}

static int compare_children(const void *a, const void *b, void *names)
{
    return strcmp((const char *)names + ((const struct child *)a)->name,
                  (const char *)names + ((const struct child *)b)->name);
}

static int list_sorted(struct store *store, const struct node *directory,
                       struct listing *listing, struct error *err)
{
    struct store_entry batch[BATCH];
    uint64_t after = 0;
    size_t count;

    while ((count = store_list(store, directory, after, batch, BATCH)) > 0) {
        for (size_t i = 0; i < count; i++) {
            const struct child child = { batch[i].node, listing->names.size };

            buf_add(&listing->names, batch[i].name, strlen(batch[i].name) + 1);
            buf_add(&listing->children, &child, sizeof child);
            if (listing->children.failure)
                node_release(child.node);
        }
        after = batch[count - 1].position;
    }
    if (listing->names.failure || listing->children.failure)
        return error_no_memory(err);

    struct child *children = children_of(listing, &count);
    if (count > 1)
        qsort_r(children, count, sizeof *children, compare_children,
                listing->names.data);
    return 0;
}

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

static int visit_metric(struct walker *walker, struct node *node,
                        const char *name, const struct node_stat *stat,
                        struct error *err)
{
    const struct walk_entry entry = {
        .node = node,
        .path = walker->path.size ? buf_string(&walker->path) : ".",
        .definition = store_definition(walker->store, node),
        .stat = stat,
    };
    int result = buf_check(&walker->path, err);

    if (result == 0 && entry.definition &&
        passes(walker->request->query, name, entry.definition))
        result = walker->visit(walker->context, &entry, err);
    definition_release(entry.definition);
    return result;
}

/* Sees what `find` would see for the same reader. */
static int walk_from(struct walker *walker, struct node *node, const char *name,
                     struct error *err)
{
    AUTO(listing_free) struct listing listing = { 0 };
    const size_t path_size = walker->path.size;
    struct node_stat stat;
    size_t count;
    int result = 0;

    if (store_access(walker->store, node, walker->request->who, R_OK | X_OK))
        return 0;
    store_stat(walker->store, node, &stat);
    if (stat.is_metric)
        result = visit_metric(walker, node, name, &stat, err);
    if (result == 0 && stat.children > 0)
        result = list_sorted(walker->store, node, &listing, err);

    const struct child *children = children_of(&listing, &count);
    for (size_t i = 0; i < count && result == 0; i++) {
        const char *child_name = listing.names.data + children[i].name;

        if (path_size > 0)
            buf_add_char(&walker->path, '/');
        buf_add_text(&walker->path, child_name);
        result = walk_from(walker, children[i].node, child_name, err);
        walker->path.size = path_size;
    }
    return result;
}

int walk_metrics(const struct render_request *request, walk_fn *visit,
                 void *context, struct error *err)
{
    struct walker walker = {
        request, request->service->store, visit, context, { 0 }
    };
    AUTO(buf_free) struct buf own_path = { 0 };

    store_path(walker.store, request->node, &own_path);
    const char *path = buf_string(&own_path);
    const char *slash = strrchr(path, '/');
    if (buf_check(&own_path, err) < 0)
        return error_result(err);

    const int result =
        walk_from(&walker, request->node, slash ? slash + 1 : path, err);
    buf_free(&walker.path);
    return result;
}
