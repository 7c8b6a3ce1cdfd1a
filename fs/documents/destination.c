#include "fs/documents/destination.h"

#include <sys/statvfs.h>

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
static bool has_room(const char *store_path, uint64_t bytes)
{
    struct statvfs disk;

    return !store_path || statvfs(store_path, &disk) < 0 ||
           disk.f_blocks == 0 ||
           (uint64_t)disk.f_bavail * disk.f_frsize >= bytes;
}

/* Without this, `mv` into a full store would see a close that succeeds, and
 * remove the only copy. */
static int check_room(const struct service *service,
                      const struct definition *definition, struct error *err)
{
    if (definition->mode == MODE_RAM || definition->mode == MODE_NONE)
        return 0;

    uint64_t need = 2 * (uint64_t)state_encoded_size(definition) +
                    definition->samples_budget;
    for (uint32_t i = 0; i < definition->archive_count; i++)
        need += (uint64_t)definition->archives[i].rows *
                definition->source_count * sizeof(double);
    need += need / 32 + 4 * (uint64_t)FILE_ALIGNMENT; /* checksums, header */
    if (has_room(service->store_path, need))
        return 0;
    /* What has just been removed leaves the disk at the next sync. */
    if (store_sync(service->store, err) < 0)
        return error_result(err);
    if (has_room(service->store_path, need))
        return 0;
    return error_set(err, ENOSPC,
                     "the store's disk has no room for %llu KiB; free some, or "
                     "empty .rrdfs/trash",
                     (unsigned long long)(need / KIB));
}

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
    return check_room(to->service, definition, err);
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
