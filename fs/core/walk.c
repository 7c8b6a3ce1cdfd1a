#include "fs/core/walk.h"

#include <unistd.h>

#include "store/base/cleanup.h"

enum {
    BATCH = 32
};

typedef int order_fn(const char *, const char *);

struct walker {
    order_fn *order;
    struct store *store;
    const struct credentials *who;
    walk_fn *visit;
    void *context;
    struct buf path; /* from the root */
    size_t top_length;
};

struct child {
    struct node *node; /* a reference */
    size_t name;       /* its place in `names` */
};

struct listing {
    order_fn *order;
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

static int compare_children(const void *a, const void *b, void *context)
{
    const struct listing *listing = context;

    return listing->order(listing->names.data + ((const struct child *)a)->name,
                          listing->names.data +
                              ((const struct child *)b)->name);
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
        qsort_r(children, count, sizeof *children, compare_children, listing);
    return 0;
}

/* Recurses MAX_DEPTH at most. */
static int walk_from(struct walker *walker, struct node *node, const char *name,
                     struct error *err)
{
    AUTO(listing_free) struct listing listing = { .order = walker->order };
    const size_t path_size = walker->path.size;
    const size_t top = walker->top_length;
    const char *path = buf_string(&walker->path);

    if (buf_check(&walker->path, err) < 0)
        return error_result(err);
    struct walk_entry entry = {
        .node = node,
        .path = path_size > top ? path + top + (top > 0) : ".",
        .full_path = path,
        .name = name,
        .readable =
            store_access(walker->store, node, walker->who, R_OK | X_OK) == 0,
    };
    size_t count;

    store_stat(walker->store, node, &entry.stat);
    int result = walker->visit(walker->context, &entry, err);
    if (result != 0 || !entry.readable || entry.stat.children == 0)
        return result < 0 ? result : 0;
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

static int walk(struct walker walker, struct node *top, struct error *err)
{
    store_path(walker.store, top, &walker.path);
    walker.top_length = walker.path.size;

    const char *path = buf_string(&walker.path);
    const char *slash = strrchr(path, '/');
    const int result = walk_from(&walker, top, slash ? slash + 1 : path, err);

    buf_free(&walker.path);
    return result;
}

int walk_tree(struct store *store, struct node *top,
              const struct credentials *who, walk_fn *visit, void *context,
              struct error *err)
{
    return walk(
        (struct walker){ strcmp, store, who, visit, .context = context }, top,
        err);
}

int walk_tree_naturally(struct store *store, struct node *top,
                        const struct credentials *who, walk_fn *visit,
                        void *context, struct error *err)
{
    return walk(
        (struct walker){ strverscmp, store, who, visit, .context = context },
        top, err);
}
