/* UPDATE: the hot path. A name that was seen before costs one hash lookup. */
#include <inttypes.h>
#include <unistd.h>

#include "fs/core/barriers.h"
#include "fs/core/paths.h"
#include "fs/ingest/ingest.h"
#include "fs/ingest/line.h"
#include "fs/net/rrdcached/command.h"
#include "store/base/cleanup.h"
#include "store/base/decimal.h"

static int no_metric(const struct request *request, const struct place *place,
                     struct error *err)
{
    AUTO(node_releasep) struct node *directory = NULL;

    if (paths_find(request->service, place_path(place),
                   strlen(place_path(place)), request->who, &directory,
                   err) == 0)
        return error_set(err, EISDIR, "Not a regular file: %s",
                         place->file.data);
    return error_set(err, ENOENT, "No such file: %s", place->file.data);
}

/* The node is the cache's, or else that of request->place. */
static int find_metric(struct request *request, struct word name,
                       struct node **out, struct error *err)
{
    struct store *store = request->service->store;
    struct place *place = &request->place;
    struct path_cache *cache =
        request->commons ? &request->commons->paths : NULL;
    const uint64_t writer = request->session->serial;
    const uint64_t generation = store_names_generation(store);
    struct route *route =
        cache ? path_cache_find(cache, name.text, name.length) : NULL;

    if (route && route->generation == generation &&
        !(barriers_any(request->service) &&
          barriers_near(request->service, route->node)) &&
        (route->writer == writer ||
         store_access(store, route->node, request->who, W_OK | X_OK) == 0)) {
        route->writer = writer;
        *out = route->node;
        return 0;
    }

    place->hurried = request->commons != NULL;
    if (locate_metric(request->service, name.text, request->who, W_OK, place,
                      err) < 0)
        return error_result(err);
    if (!place->node)
        return no_metric(request, place, err);
    if (cache)
        route = path_cache_put(cache, name.text, name.length, place->node,
                               generation);
    if (route)
        route->writer = writer;
    *out = place->node;
    return 0;
}

/* Clients turn "N" into a number, and rrdcached takes nothing else. */
static bool starts_with_time(const char *text)
{
    const char *at = text;

    while ((*at >= '0' && *at <= '9') || *at == '.')
        at++;
    return at > text && *at == ':';
}

/* Scripts look for these words. */
static int too_early(const struct request *request, struct node *node,
                     usec time, struct error *err)
{
    struct node_stat stat;

    store_stat(request->service->store, node, &stat);
    return error_set(err, ETIME,
                     "illegal attempt to update using time %" PRId64
                     ".%06" PRId64 " when last update time is %" PRId64
                     ".%06" PRId64 " (minimum one second step)",
                     time / USEC_PER_SECOND, time % USEC_PER_SECOND,
                     stat.last_update / USEC_PER_SECOND,
                     stat.last_update % USEC_PER_SECOND);
}

static int take_sample(const struct request *request, struct node *node,
                       struct word text, struct error *err)
{
    const struct origin origin = { .config = request->config,
                                   .now = request->now,
                                   .who = request->who,
                                   .file = "rrdcached",
                                   .hurried = request->commons != NULL,
                                   .line = text.text,
                                   .line_length = text.length };
    struct line_room room;
    struct line line;

    line_place(&room, 0, &line);
    if (!starts_with_time(text.text)) {
        error_format(err, EINVAL, "Cannot find timestamp in '%s'!", text.text);
        return request_record(request, node, text.text, err);
    }
    if (line_parse(text.text, text.length, request->now, &line, err) < 0)
        return request_record(request, node, text.text, err);

    const int result =
        ingest_sample(request->service, node, &line.sample, &origin, err);

    return result == -ETIME ? too_early(request, node, line.sample.time, err)
                            : result;
}

static void acknowledge(struct buf *out, uint64_t samples)
{
    char digits[DECIMAL_MAX];

    buf_add_text(out, "0 errors, enqueued ");
    buf_add(out, digits, (size_t)(decimal_unsigned(digits, samples) - digits));
    buf_add_text(out, " value(s).\n");
}

/* Every good sample is kept, and the first refusal is the reply. */
static int take_samples(struct request *request, struct node *node,
                        struct error *err)
{
    struct session *session = request->session;
    struct progress *progress = &session->progress;
    struct word text;

    for (uint64_t i = 0; words_next(&request->words, &text); i++) {
        if (i < progress->samples)
            continue;

        const int result = take_sample(request, node, text, err);

        if (result == -EWOULDBLOCK && request->commons)
            return result;
        if (result < 0 && progress->taken == progress->samples)
            progress->refusal = *err;
        progress->taken += result == 0;
        progress->samples++;
    }
    session->counts.samples_written += progress->taken;
    session->counts.updates_written += progress->taken > 0;
    if (progress->taken < progress->samples) {
        *err = progress->refusal;
        return error_result(err);
    }
    if (!progress->taken)
        return error_set(err, EINVAL, "No values updated.");
    if (!session->batch.open)
        acknowledge(request->out, progress->taken);
    return 0;
}

int command_update(struct request *request, struct error *err)
{
    struct session *session = request->session;
    struct node *node = NULL;
    struct word name;

    if (!words_next(&request->words, &name))
        return request_usage(request, err);

    int result = find_metric(request, name, &node, err);

    if (result == 0)
        result = take_samples(request, node, err);
    else if (result != -EWOULDBLOCK)
        request_record(request, request->place.node, name.text, err);
    if (result != -EWOULDBLOCK || !request->commons) {
        session->counts.updates_received++;
        session->has_updated |= result == 0;
        session->progress.samples = session->progress.taken = 0;
    }
    return result;
}
