#include "fs/documents/destination.h"

#include "store/base/cleanup.h"

static int check_subdirectories(const struct service *service,
                                const struct node *node, struct error *err)
{
    for (const char *const *name = service->reserved_names; *name; name++) {
        AUTO(node_releasep)
        struct node *taken =
            store_child(service->store, node, *name, strlen(*name));

        if (taken)
            return error_set(err, EEXIST,
                             "a metric has a file \"%s\", but that is a "
                             "subdirectory here; rename it first",
                             *name);
    }
    return 0;
}

static unsigned depth_of(struct store *store, const struct node *node)
{
    struct node *above = store_parent(store, node);
    unsigned depth = 0;

    for (; above; depth++) {
        AUTO(node_releasep) struct node *passed = above;

        above = store_parent(store, passed);
    }
    return depth;
}

static int check_child(const struct destination *to, bool parent_is_metric,
                       struct error *err)
{
    struct store *store = to->service->store;
    AUTO(node_releasep)
    struct node *child =
        store_child(store, to->node, to->child, strlen(to->child));

    if (child)
        return check_subdirectories(to->service, child, err);
    if (depth_of(store, to->node) >= MAX_DEPTH)
        return error_set(err, ENAMETOOLONG, "a path has at most %d directories",
                         MAX_DEPTH);
    for (const char *const *name = to->service->reserved_names; *name; name++)
        if (parent_is_metric && strcmp(*name, to->child) == 0)
            return error_set(err, EEXIST,
                             "\"%s\" is a file of this metric; choose another "
                             "name",
                             *name);
    return 0;
}

/* True also if there is no telling. */
int destination_check(const struct destination *to,
                      const struct definition *definition, struct error *err)
{
    struct node_stat stat;

    store_stat(to->service->store, to->node, &stat);
    if (stat.removed)
        return error_set(err, ENOENT, "the directory has been removed");

    const int result = to->child
                           ? check_child(to, stat.is_metric, err)
                           : check_subdirectories(to->service, to->node, err);
    if (result < 0)
        return result;
    /* Without this, `mv` into a full store would see a close that succeeds, and
     * remove the only copy. */
    AUTO(node_releasep)
    struct node *child = to->child ? store_child(to->service->store, to->node,
                                                 to->child, strlen(to->child))
                                   : NULL;
    return store_check_room(to->service->store, to->child ? child : to->node,
                            to->child_owner.uid, definition, err);
}

int destination_check_rewrite(struct destination *to,
                              const struct definition *definition,
                              struct error *err)
{
    AUTO(image_freep) struct image *image = NULL;

    if (destination_check(to, definition, err) < 0)
        return error_result(err);
    if (!to->found_sound &&
        store_read(to->service->store, to->node, select_everything, NULL,
                   &image, err) < 0)
        return error_result(err);
    to->found_sound = true;
    return 0;
}

void destination_report(const struct destination *to, bool warning,
                        const char *cause)
{
    refusals_add(to->service, &(struct refusal){ .node = to->node,
                                                 .uid = to->uid,
                                                 .warning = warning,
                                                 .file = to->file,
                                                 .cause = cause });
}
