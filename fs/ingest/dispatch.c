#include "fs/ingest/dispatch.h"

#include "fs/core/barriers.h"
#include "fs/core/paths.h"
#include "store/base/cleanup.h"
#include "store/base/encoding.h"
#include "store/base/inlining.h"
#include "store/base/scalar.h"
#include "store/base/span.h"

void delivery_begin(struct delivery *delivery, struct channel *channel,
                    enum pace pace)
{
    static const char *const files[] = {
        [INTAKE_METRIC] = "update",
        [INTAKE_PATHS] = ".rrdfs/update",
        [INTAKE_GRAPHITE] = ".rrdfs/graphite",
    };

    delivery->channel = channel;
    delivery->judging = pace == PACE_JUDGING;
    delivery->passes_barriers = pace < PACE_CLOSING &&
                                channel->plan.kind != INTAKE_METRIC &&
                                barriers_any(channel->service);
    delivery->origin =
        (struct origin){ .config = service_config(channel->service),
                         .now = usec_now(),
                         .who = &channel->who,
                         .file = channel->plan.file ? channel->plan.file
                                                    : files[channel->plan.kind],
                         .first_refusal = channel->plan.first_refusal,
                         .hurried = pace == PACE_HURRIED,
                         .may_create = true };
}

void delivery_end(struct delivery *delivery)
{
    config_release(delivery->origin.config);
}

/* Any line may start with a byte-order mark: files get concatenated. */
static inline struct span trim(const char *text, size_t length)
{
    const char *end = text + length;

    if (length > 0 && *text > ' ' && *text <= '~' && end[-1] > ' ')
        return (struct span){ text, length };
    text += encoding_mark_length(text, length);
    while (text < end && line_is_blank(*text))
        text++;
    while (text < end && line_is_blank(end[-1]))
        end--;
    return (struct span){ text, (size_t)(end - text) };
}

static inline bool says_nothing(struct span line)
{
    return line.length == 0 || *line.text == '#';
}

bool dispatch_ignores(const char *text, size_t length)
{
    return says_nothing(trim(text, length));
}

static int refuse(struct delivery *delivery, struct node *node)
{
    if (delivery->judging)
        return error_result(&delivery->err);
    return ingest_refuse(delivery->channel->service, node, &delivery->origin,
                         &delivery->err);
}

/* A binary file is one mistake, however many newlines it happens to hold. */
OUT_OF_LINE int refuse_text(struct delivery *delivery, struct node *node)
{
    struct channel *channel = delivery->channel;

    if (!channel->binary)
        return refuse(delivery, node);
    if (channel->told_binary)
        return -EINVAL;
    channel->told_binary = !delivery->judging;
    error_format(&delivery->err, EINVAL,
                 "this is binary data, so only lines with a time are taken "
                 "from it; write samples as text, and copy an RRD or whisper "
                 "file to archive.rrd");
    return refuse(delivery, node);
}

int dispatch_refuse(struct delivery *delivery, const char *text, size_t length)
{
    delivery->origin.line = text;
    delivery->origin.line_length = length;
    return refuse_text(delivery, delivery->channel->metric.node);
}

SPECIALIZED int parse(struct delivery *delivery, struct span text)
{
    const struct channel *channel = delivery->channel;
    const int result =
        (channel->plan.kind == INTAKE_GRAPHITE
             ? line_parse_graphite
             : line_parse)(text.text, text.length, delivery->origin.now,
                           &delivery->line, &delivery->err);

    /* Any large file has a digit between two newlines somewhere. */
    if (result == 0 && channel->binary &&
        delivery->line.timing == TIMING_IMPLIED)
        return -EINVAL;
    return result;
}

SPECIALIZED int to_route(struct delivery *delivery, struct route *route,
                         struct span text)
{
    if (parse(delivery, text) < 0)
        return refuse_text(delivery, route->node);
    delivery->origin.stamp =
        delivery->line.timing == TIMING_GIVEN ? NULL : &route->stamp;
    return (delivery->judging ? ingest_judge : ingest_sample)(
        delivery->channel->service, route->node, &delivery->line.sample,
        &delivery->origin, &delivery->err);
}

/* A writer that holds `update` open must learn that its metric was removed, or
 * its samples would expire with the trash. */
OUT_OF_LINE int check_own_metric(struct delivery *delivery, uint64_t generation)
{
    struct route *route = &delivery->channel->metric;
    struct node_stat stat;

    store_stat(delivery->channel->service->store, route->node, &stat);
    if (!stat.removed && !stat.in_trash) {
        route->generation = generation;
        return 0;
    }
    error_format(&delivery->err, ENOENT,
                 "this metric has been removed; move it out of the trash, or "
                 "make it anew and open update again");
    return refuse(delivery, route->node);
}

/* Dots part the names, except in the tags after a ";". Graphite's senders know
 * of no escapes, so a "%" that is not one stands for itself. */
static void decode_graphite(struct span name, struct buf *out)
{
    bool in_tags = false;

    for (size_t i = 0; i < name.length; i++) {
        const int byte = scalar_escaped_byte(name.text + i, name.length - i);
        char c = name.text[i];

        in_tags |= c == ';';
        if (byte >= 0) {
            c = (char)byte;
            i += 2;
        } else if (c == '.' && !in_tags) {
            c = '/';
        }
        buf_add_char(out, c);
    }
}

/* Into channel->path. */
static int decode_path(struct delivery *delivery, struct span name)
{
    struct buf *path = &delivery->channel->path;

    buf_clear(path);
    if (delivery->channel->plan.kind == INTAKE_GRAPHITE)
        decode_graphite(name, path);
    else if (scalar_unescape(name.text, name.length, path, &delivery->err) < 0)
        return error_result(&delivery->err);
    return buf_check(path, &delivery->err);
}

/* Gives a reference. After ENOENT, channel->path is what to make. */
static int find_metric(struct delivery *delivery, struct span name,
                       struct node **out)
{
    struct channel *channel = delivery->channel;
    struct service *service = channel->service;
    struct buf *path = &channel->path;
    struct error *err = &delivery->err;

    if (decode_path(delivery, name) < 0 ||
        paths_find(service, path->data, path->size, &channel->who, out, err) <
            0)
        return error_result(err);
    if (*out == store_root(service->store))
        return error_set(err, EINVAL, "the path names no metric");
    return ingest_check_rights(service, *out, &channel->who, err);
}

/* `echo "$path $time $value"` with no path must not make a metric named after
 * the time. */
static bool is_a_time(struct span name, usec now)
{
    struct error ignored;
    usec time = 0;

    return scalar_time(name.text, name.length, now, &time, &ignored) == 0;
}

static int to_new_path(struct delivery *delivery, struct span name,
                       struct span text, bool indented)
{
    struct channel *channel = delivery->channel;
    usec stamp = 0;

    if (indented && is_a_time(name, delivery->origin.now)) {
        error_format(&delivery->err, EINVAL,
                     "the path is empty, as from a shell variable that is not "
                     "set; write PATH SAMPLE");
        return refuse_text(delivery, NULL);
    }
    if (parse(delivery, text) < 0)
        return refuse_text(delivery, NULL);
    delivery->origin.stamp =
        delivery->line.timing == TIMING_GIVEN ? NULL : &stamp;

    const int result = (delivery->judging ? ingest_judge_at : ingest_sample_at)(
        channel->service, channel->path.data, channel->path.size,
        &delivery->line.sample, &delivery->origin, &delivery->err);
    delivery->origin.stamp = NULL;
    return result;
}

static inline size_t first_word_length(struct span line)
{
    const char *space = memchr(line.text, ' ', line.length);
    const size_t length = space ? (size_t)(space - line.text) : line.length;
    const char *tab = memchr(line.text, '\t', length);

    return tab ? (size_t)(tab - line.text) : length;
}

OUT_OF_LINE int to_path(struct delivery *delivery, struct span line,
                        uint64_t generation, bool indented)
{
    struct channel *channel = delivery->channel;
    const struct span name = { line.text, first_word_length(line) };
    const size_t skip = name.length + (name.length < line.length);
    const struct span text = { line.text + skip, line.length - skip };
    struct route *route =
        path_cache_find(&channel->routes, name.text, name.length);

    if (route && route->generation == generation)
        return to_route(delivery, route, text);

    AUTO(node_releasep) struct node *node = NULL;
    const int result = find_metric(delivery, name, &node);
    if (result == -ENOENT)
        return to_new_path(delivery, name, text, indented);
    if (result < 0) /* not in the errors of a metric that is not theirs */
        return refuse_text(delivery, NULL);

    struct route uncached = { .node = node };
    route = path_cache_put(&channel->routes, name.text, name.length, node,
                           generation);
    return to_route(delivery, route ? route : &uncached, text);
}

/* False if it is hurried, and would have to wait. */
OUT_OF_LINE bool pass_barriers(struct delivery *delivery, struct span line)
{
    struct service *service = delivery->channel->service;
    const struct buf *path = &delivery->channel->path;

    if (decode_path(delivery,
                    (struct span){ line.text, first_word_length(line) }) < 0)
        return true;
    if (delivery->origin.hurried)
        return !barriers_in_way(service, path->data, path->size);
    barriers_pass(service, path->data, path->size);
    return true;
}

int dispatch_line(struct delivery *delivery, const char *text, size_t length)
{
    struct channel *channel = delivery->channel;
    struct span line = trim(text, length);
    struct route *route = &channel->metric;

    if (says_nothing(line))
        return 0;
    if (delivery->passes_barriers && !pass_barriers(delivery, line))
        return -EWOULDBLOCK;

    const uint64_t generation = store_names_generation(channel->service->store);

    delivery->origin.line = line.text;
    delivery->origin.line_length = line.length;
    if (channel->plan.kind != INTAKE_METRIC) {
        route = path_cache_guess(&channel->routes, line.text, line.length);
        if (!route || route->generation != generation)
            return to_path(delivery, line, generation, line_is_blank(*text));
        line.text += route->length + 1;
        line.length -= route->length + 1;
    } else if (route->generation != generation &&
               check_own_metric(delivery, generation) < 0) {
        return error_result(&delivery->err);
    }
    return to_route(delivery, route, line);
}
