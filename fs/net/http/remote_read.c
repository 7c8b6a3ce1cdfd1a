/* Prometheus's remote read: which series a query selects, and the messages.
 *
 * The response is written by hand, since protobuf-c would want a struct and a
 * pointer for each of millions of samples:
 *
 *     Response { repeated Result results = 1; }     one for each query
 *     Result   { repeated Series series = 1; }      as in forward/wire.proto */
#include <snappy-c.h>

#include "fs/core/paths.h"
#include "fs/net/http/exchange.h"
#include "fs/net/http/points.h"
#include "fs/net/http/selector.h"
#include "fs/net/http/url.h"
#include "fs/query/members.h"
#include "store/base/cleanup.h"
#include "store/base/scalar.h"

#define MAX_REQUEST MIB
#define MAX_RESPONSE (96 * MIB) /* five million samples */

enum {
    MAX_QUERIES = 64,

    /* The first byte of a field: its number, and how it is written. */
    FIRST_BYTES = 1 << 3 | 2,
    SECOND_BYTES = 2 << 3 | 2,
    FIRST_FIXED = 1 << 3 | 1,
    SECOND_VARINT = 2 << 3 | 0,
};

struct reading {
    struct points_order order;
    struct selector *selector;
    struct buf path, label, series, result;
    struct prometheus_labels labels;
};

static void reading_free(struct reading *reading)
{
    selector_freep(&reading->selector);
    buf_free(&reading->path);
    buf_free(&reading->label);
    buf_free(&reading->series);
    buf_free(&reading->result);
    prometheus_labels_free(&reading->labels);
}

static int check_size(const struct buf *message, struct error *err)
{
    if (message->size > MAX_RESPONSE)
        return error_set(err, EFBIG,
                         "the answer passes the limit of %d MiB; select fewer "
                         "series, or a shorter time",
                         (int)(MAX_RESPONSE / MIB));
    return buf_check(message, err);
}

static void put_field(struct buf *out, uint8_t tag, const void *data,
                      size_t size)
{
    put_u8(out, tag);
    put_varint(out, size);
    buf_add(out, data, size);
}

static void put_label(struct reading *reading, const char *name,
                      const char *value)
{
    struct buf *label = &reading->label;

    label->size = 0;
    put_field(label, FIRST_BYTES, name, strlen(name));
    put_field(label, SECOND_BYTES, value, strlen(value));
    put_field(&reading->series, FIRST_BYTES, label->data, label->size);
}

static int put_sample(void *context, int64_t time, uint64_t value_bits,
                      struct error *err)
{
    struct buf *series = context;
    const le64 value = le64_of(value_bits);
    uint8_t sample[2 + sizeof value + VARINT_MAX] = { FIRST_FIXED };

    memcpy(sample + 1, &value, sizeof value);
    sample[1 + sizeof value] = SECOND_VARINT;

    const uint8_t *end =
        varint_store(sample + 2 + sizeof value, (uint64_t)time);

    put_field(series, SECOND_BYTES, sample, (size_t)(end - sample));
    return check_size(series, err);
}

struct member {
    struct node *node;
    const struct definition *definition;
    struct image *image; /* its state, once a series is selected */
};

static void member_free(struct member *member)
{
    image_free(member->image);
}

static int put_points(struct reading *reading, struct member *member,
                      uint32_t source, const char *name, struct error *err)
{
    if (!member->image &&
        store_read(reading->order.service->store, member->node, NULL, NULL,
                   &member->image, err) < 0)
        return error_result(err);
    if (!definition_equal(member->image->definition, member->definition))
        return error_set(err, EAGAIN, "it was redefined just now; try again");
    return points_give(&reading->order, member->node, member->image, source,
                       name, err);
}

static int put_series(struct reading *reading, struct member *member,
                      uint32_t source, const char *name, struct error *err)
{
    const struct prometheus_labels *labels = &reading->labels;
    const bool of_source = strcmp(name, PROMETHEUS_LAST_UPDATE) != 0;
    const bool only_labels = strcmp(reading->order.function, "series") == 0;
    const int taken =
        selector_takes(reading->selector, name, labels, of_source, err);

    if (taken <= 0)
        return taken;
    reading->series.size = 0;
    put_label(reading, "__name__", name);
    for (size_t i = 0; i < labels->count; i++)
        if (of_source || labels->items[i].value != labels->source)
            put_label(reading, labels->items[i].name, labels->items[i].value);

    const size_t without_points = reading->series.size;

    if (buf_check(&reading->label, err) < 0 ||
        buf_check(&reading->series, err) < 0 ||
        (!only_labels && put_points(reading, member, source, name, err) < 0))
        return err->code == ENOENT /* removed just now */
                   ? 0
                   : error_wrap(err, "%s", reading->path.data);
    if (only_labels || reading->series.size > without_points)
        put_field(&reading->result, FIRST_BYTES, reading->series.data,
                  reading->series.size);
    return check_size(&reading->result, err);
}

static int put_metric(void *context, const struct walk_entry *entry,
                      const struct definition *definition, struct error *err)
{
    struct reading *reading = context;
    AUTO(member_free)
    struct member member = { .node = entry->node, .definition = definition };

    buf_clear(&reading->path);
    store_path(reading->order.service->store, entry->node, &reading->path);
    if (prometheus_labels_fill(&reading->labels, definition,
                               buf_string(&reading->path), NULL, err) < 0 ||
        buf_check(&reading->path, err) < 0)
        return error_result(err);
    for (uint32_t i = 0; i < definition->source_count; i++) {
        const struct source *source = &definition->sources[i];
        const char *as_written = prometheus_name_as_written(source->type);

        prometheus_labels_set_source(&reading->labels, source->name);
        if (put_series(reading, &member, i, PROMETHEUS_VALUE, err) < 0 ||
            (strcmp(as_written, PROMETHEUS_VALUE) != 0 &&
             put_series(reading, &member, i, as_written, err) < 0))
            return error_result(err);
    }
    return put_series(reading, &member, 0, PROMETHEUS_LAST_UPDATE, err);
}

/* Most selectors name a path, and then the other metrics need not be visited.
 */
static int put_metrics(struct reading *reading, struct render_request request,
                       struct error *err)
{
    const char *label = selector_requires(reading->selector, "path");
    AUTO(node_releasep) struct node *named = NULL;
    AUTO(buf_free) struct buf path = { 0 };

    if (label && (scalar_unescape(label, strlen(label), &path, err) < 0 ||
                  paths_find(request.service, buf_string(&path), path.size,
                             request.who, &named, err) < 0))
        return err->code == ENOMEM ? error_result(err) : 0;
    if (named && !paths_is_within(request.service->store, named, request.node))
        return 0;
    if (named)
        request.node = named;
    return members_walk(&request, put_metric, reading, err);
}

static int64_t possible(int64_t milliseconds)
{
    const int64_t latest = USEC_LATEST / 1000;

    return milliseconds < 0 ? 0 : milliseconds > latest ? latest : milliseconds;
}

static int put_result(const struct render_request *top,
                      const Read__Query *query, struct buf *response,
                      struct error *err)
{
    AUTO(reading_free) struct reading reading = { 0 };

    reading.order = (struct points_order){
        .service = top->service,
        .now = top->now,
        .start = possible(query->start_ms),
        .end = possible(query->end_ms),
        .function = query->hints ? query->hints->function : "",
        .range = query->hints ? possible(query->hints->range_ms) : 0,
        .put = put_sample,
        .context = &reading.series,
    };
    if (selector_new(query, &reading.selector, err) < 0 ||
        (top->node && put_metrics(&reading, *top, err) < 0))
        return error_result(err);
    put_field(response, FIRST_BYTES, reading.result.data, reading.result.size);
    return check_size(response, err);
}

static int unpack(const struct buf *body, Read__Request **out,
                  struct error *err)
{
    size_t size = 0;

    if (snappy_uncompressed_length(body->data, body->size, &size) ==
            SNAPPY_OK &&
        size > MAX_REQUEST)
        return error_set(err, EMSGSIZE, "a query may have %d MiB",
                         (int)(MAX_REQUEST / MIB));

    AUTO_FREE char *message = malloc(size + 1);

    if (!message)
        return error_no_memory(err);
    if (snappy_uncompress(body->data, body->size, message, &size) == SNAPPY_OK)
        *out = read__request__unpack(NULL, size, (uint8_t *)message);
    if (!*out || (*out)->n_queries > MAX_QUERIES)
        return error_set(err, EINVAL,
                         "the body must be a request of Prometheus's remote "
                         "read, with at most %d queries",
                         MAX_QUERIES);
    return 0;
}

static int pack(const struct buf *response, struct exchange *exchange,
                struct error *err)
{
    size_t size = snappy_max_compressed_length(response->size);
    char *room = buf_room(&exchange->content, size);

    if (!room || snappy_compress(response->data, response->size, room, &size) !=
                     SNAPPY_OK)
        return error_no_memory(err);
    exchange->content.size = size;
    exchange->type = "application/x-protobuf";
    exchange->encoding = "snappy";
    return 0;
}

static void request_freep(Read__Request **request)
{
    read__request__free_unpacked(*request, NULL);
}

int exchange_remote_read(struct exchange *exchange, struct error *err)
{
    const struct conversation *conversation = exchange->conversation;
    AUTO(request_freep) Read__Request *request = NULL;
    AUTO(buf_free) struct buf response = { 0 };
    AUTO(url_free) struct url url = { 0 };

    /* Until the door's top is made, there are just no series. */
    if (unpack(&exchange->body, &request, err) < 0 ||
        (url_resolve(conversation, "/", &url, err) < 0 && err->code != ENOENT))
        return error_result(err);

    const struct render_request top = { .service = conversation->door->service,
                                        .node = url.directory,
                                        .query = &(struct query){ 0 },
                                        .who = conversation->who,
                                        .now = usec_now() };

    for (size_t i = 0; i < request->n_queries; i++)
        if (put_result(&top, request->queries[i], &response, err) < 0)
            return error_result(err);
    return pack(&response, exchange, err);
}
