#include "fs/net/rrdcached/locate.h"

#include <unistd.h>

#include "fs/core/barriers.h"
#include "fs/core/paths.h"
#include "fs/formats/rrd/rrd_view.h"
#include "store/base/cleanup.h"

/* Adds `path` to the absolute path in `out`, folding "", "." and "..". The
 * root is the empty text. */
static void join(struct buf *out, const char *path)
{
    while (*path) {
        const size_t length = strcspn(path, "/");

        if (length == 2 && path[0] == '.' && path[1] == '.') {
            while (out->size && out->data[--out->size] != '/')
                continue;
        } else if (length > 1 || (length == 1 && path[0] != '.')) {
            buf_add_char(out, '/');
            buf_add(out, path, length);
        }
        path += length + (path[length] == '/');
    }
}

/* What follows `directory` in a tidy `path`, or NULL if that lies elsewhere. */
static const char *beneath(const char *directory, const char *path)
{
    size_t length = strlen(directory);

    while (length && directory[length - 1] == '/')
        length--;
    if (strncmp(directory, path, length) != 0)
        return NULL;
    if (path[length] == '/')
        return path + length + 1;
    return path[length] ? NULL : path + length;
}

static int denied(const char *file, struct error *err)
{
    return error_set(err, EACCES, "%s: Permission denied", file);
}

/* Fills `file` and `start`. */
static int locate_file(const struct service *service, const char *name,
                       struct place *place, struct error *err)
{
    if (name[0] != '/')
        join(&place->file, service->mount_path);
    join(&place->file, name);

    const char *file = buf_string(&place->file);
    const char *inside = beneath(service->mount_path, file);

    if (buf_check(&place->file, err) < 0)
        return error_result(err);
    if (!inside || beneath(".rrdfs", inside))
        return denied(name, err);
    place->start = (size_t)(inside - file);
    return 0;
}

/* Sets place->node if the first `length` bytes of the path name a metric. */
static int try_path(struct service *service, const struct credentials *who,
                    struct place *place, size_t length, struct error *err)
{
    AUTO(node_releasep) struct node *node = NULL;

    place->length = length;
    if (!place->hurried)
        barriers_pass(service, place_path(place), length);
    else if (barriers_in_way(service, place_path(place), length))
        return error_set(err, EWOULDBLOCK, "a document is on its way");
    if (paths_find(service, place_path(place), length, who, &node, err) < 0)
        return err->code == EACCES ? denied(place->file.data, err) : 0;
    if (store_is_metric(service->store, node))
        place->node = TAKE(node);
    return 0;
}

/* The length of the path less `suffix`, if it has that and a name before. */
static size_t without(const char *path, size_t length, const char *suffix)
{
    const size_t cut = strlen(suffix);

    if (length > cut && strcmp(path + length - cut, suffix) == 0 &&
        path[length - cut - 1] != '/')
        return length - cut;
    return length;
}

int locate_metric(struct service *service, const char *name,
                  const struct credentials *who, int rights,
                  struct place *place, struct error *err)
{
    if (locate_file(service, name, place, err) < 0)
        return error_result(err);

    /* As in the mount, a real directory wins over a virtual name. The last
     * reading is the one that CREATE gives a new metric. */
    const char *path = place_path(place);
    const size_t whole = place->file.size - place->start;
    const size_t readings[] = { whole, without(path, whole, "/archive.rrd"),
                                without(path, whole, ".rrd") };

    for (size_t i = 0; i < COUNT_OF(readings) && !place->node; i++)
        if ((i == 0 || readings[i] != whole) &&
            try_path(service, who, place, readings[i], err) < 0)
            return error_result(err);
    if (place->node &&
        store_access(service->store, place->node, who, rights | X_OK) < 0)
        return denied(place->file.data, err);
    return 0;
}

int locate_source(const struct definition *definition, const char *name,
                  size_t length)
{
    const int index = definition_find_source(definition, name, length);
    AUTO_FREE struct source *shown =
        index < 0 ? rrd_view_sources(definition) : NULL;

    for (uint32_t i = 0; shown && i < definition->source_count; i++)
        if (strlen(shown[i].name) == length &&
            memcmp(shown[i].name, name, length) == 0)
            return (int)i;
    return index;
}

void place_free(struct place *place)
{
    buf_free(&place->file);
    node_release(place->node);
    *place = (struct place){ 0 };
}
