#include "fs/ingest/address.h"

#include "fs/core/barriers.h"
#include "fs/core/paths.h"
#include "store/base/cleanup.h"

static int find_path(struct delivery *delivery, struct node **out)
{
    struct channel *channel = delivery->channel;
    struct service *service = channel->service;
    struct buf *path = &channel->path;
    const char *text = buf_string(path);
    struct error *err = &delivery->err;

    if (buf_check(&channel->under, err) < 0 || buf_check(path, err) < 0)
        return error_result(err);
    if (delivery->passes_barriers &&
        barriers_in_way(service, text, path->size)) {
        if (delivery->origin.hurried)
            return -EWOULDBLOCK;
        barriers_pass(service, text, path->size);
    }
    if (paths_find(service, text, path->size, &channel->who, out, err) < 0)
        return error_result(err);
    if (*out == store_root(service->store))
        return error_set(err, EINVAL, "the path names no metric");
    return ingest_check_rights(service, *out, &channel->who, err);
}

/* Where there is a metric, no name on the way is a clash to be sidestepped. */
static int find_spelled(struct delivery *delivery, const struct buf *spelled,
                        struct node **out)
{
    struct channel *channel = delivery->channel;
    struct buf *path = &channel->path;

    buf_clear(path);
    buf_add(path, channel->under.data, channel->under.size);
    buf_add(path, spelled->data, spelled->size);

    const int result = find_path(delivery, out);
    if (delivery->dialect->gives_paths || result == -EWOULDBLOCK ||
        path->failure ||
        (*out && store_is_metric(channel->service->store, *out)))
        return result;

    AUTO(buf_free) struct buf direct = *path;
    *path = (struct buf){ 0 };
    paths_sidestep(channel->service, (struct span){ direct.data, direct.size },
                   path);
    if (path->size == direct.size && !path->failure)
        return result;
    node_release(TAKE(*out));
    return find_path(delivery, out);
}

/* A series stays where an earlier release put it. */
int address_find(struct delivery *delivery, struct node **out)
{
    const struct series *series = &delivery->channel->series;

    if (series->released_path.size) {
        const int result = find_spelled(delivery, &series->released_path, out);

        if (result == -EWOULDBLOCK || *out)
            return result;
    }
    return find_spelled(delivery, &series->path, out);
}
