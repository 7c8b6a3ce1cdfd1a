#include "fs/ingest/dispatch.h"

#include <sys/param.h>

#include "fs/core/barriers.h"
#include "fs/ingest/address.h"
#include "store/base/cleanup.h"
#include "store/base/encoding.h"
#include "store/base/inlining.h"
#include "store/base/scalar.h"

static const struct dialect *const dialects[] = {
    [INTAKE_METRIC] = &metric_dialect,
    [INTAKE_PATHS] = &update_dialect,
    [INTAKE_GRAPHITE] = &graphite_dialect,
    [INTAKE_INFLUX] = &influx_dialect,
    [INTAKE_PROMETHEUS] = &prometheus_dialect,
    [INTAKE_STATSD] = &statsd_dialect,
};

void delivery_begin(struct delivery *delivery, struct channel *channel,
                    enum pace pace)
{
    const struct intake_plan *plan = &channel->plan;
    const struct dialect *dialect = dialects[plan->kind];

    delivery->channel = channel;
    delivery->dialect = dialect;
    delivery->judging = pace == PACE_JUDGING;
    delivery->passes_barriers = pace < PACE_CLOSING &&
                                plan->kind != INTAKE_METRIC &&
                                barriers_any(channel->service);
    delivery->lookahead = 0;
    delivery->origin = (struct origin){
        .config = service_config(channel->service),
        .now = usec_now(),
        .who = &channel->who,
        .file = plan->file ? plan->file : dialect->file,
        .may_create = true,
        .in_fields = dialect->in_fields,
        .allowance = plan->allowance,
        .hurried = pace == PACE_HURRIED,
        .first_refusal = plan->first_refusal,
    };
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

/* Into `line`, after `used` values in the delivery's room. */
SPECIALIZED int parse(struct delivery *delivery, struct span text, size_t used,
                      struct line *line)
{
    struct channel *channel = delivery->channel;

    line_place(&delivery->room, used, line);
    if (delivery->dialect->parse(&channel->spelling, text, delivery->origin.now,
                                 line, &delivery->err) < 0)
        return error_result(&delivery->err);
    if (channel->plan.old != OLD_AS_DEFINED)
        line->sample.old = channel->plan.old;
    if (channel->plan.events)
        line->sample.kind = SAMPLE_EVENT;
    /* Any large file has a digit between two newlines somewhere. */
    return channel->binary && line->timing == TIMING_IMPLIED ? -EINVAL : 0;
}

OUT_OF_LINE void warn_of_text(struct delivery *delivery, struct node *node)
{
    struct error note;

    error_format(&note, 0,
                 "the field \"%.*s\" is text, and was left out; send it as a "
                 "tag to keep it",
                 SPAN_SHOWN(delivery->line.left_out));
    if (!delivery->judging)
        ingest_warn(delivery->channel->service, node, &delivery->origin,
                    note.text);
}

static int hand_on(struct delivery *delivery, struct node *node)
{
    struct channel *channel = delivery->channel;
    const struct sample *sample = &delivery->line.sample;

    if (node)
        return (delivery->judging ? ingest_judge : ingest_sample)(
            channel->service, node, sample, &delivery->origin, &delivery->err);
    return (delivery->judging ? ingest_judge_at : ingest_sample_at)(
        channel->service, channel->path.data, channel->path.size, sample,
        &delivery->origin, &delivery->err);
}

/* A route without a node leads to channel->path, which is new. */
static int to_route(struct delivery *delivery, struct route *route,
                    struct span text)
{
    struct line *line = &delivery->line;

    if (parse(delivery, text, 0, line) < 0)
        return refuse_text(delivery, route->node);
    delivery->origin.stamp =
        line->timing == TIMING_GIVEN ? NULL : &route->stamp;

    const int result = line->sample.count ? hand_on(delivery, route->node) : 0;
    delivery->origin.stamp = NULL;
    if (result == 0 && line->left_out.length)
        warn_of_text(delivery, route->node);
    return result;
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

/* `echo "$path $time $value"` with no path must not make a metric named after
 * the time. */
static bool is_a_time(struct span name, usec now)
{
    struct error ignored;
    usec time = 0;

    return scalar_time(name.text, name.length, now, &time, &ignored) == 0;
}

/* For a line whose key has no route. Only a metric gets one: the line that
 * makes a metric needs its whole series. */
OUT_OF_LINE int to_key(struct delivery *delivery, struct span key,
                       struct span rest, uint64_t generation, bool indented)
{
    struct channel *channel = delivery->channel;
    AUTO(node_releasep) struct node *node = NULL;

    series_clear(&channel->series);
    int result = delivery->dialect->name(&channel->spelling, key,
                                         &channel->series, &delivery->err);
    buf_clear(&channel->spelling.scratch);
    if (result < 0)
        return refuse_text(delivery, NULL);

    result = address_find(delivery, &node);
    if (result == -EWOULDBLOCK)
        return result;
    if (result == -ENOENT && indented && is_a_time(key, delivery->origin.now))
        result =
            error_set(&delivery->err, EINVAL,
                      "the path is empty, as from a shell variable that is not "
                      "set; write PATH SAMPLE");
    if (result < 0 && result != -ENOENT)
        return refuse_text(delivery, NULL); /* not in another's errors */

    struct route uncached = { .node = result == 0 ? node : NULL };
    struct route *route =
        result == 0 && store_is_metric(channel->service->store, node)
            ? path_cache_put(&channel->routes, key.text, key.length, node,
                             generation)
            : NULL;
    delivery->origin.series = &channel->series;
    result = to_route(delivery, route ? route : &uncached, rest);
    delivery->origin.series = NULL;
    return result;
}

/* NULL unless the line's key has come before, and its route still holds. Cuts
 * *key off *line. */
SPECIALIZED struct route *known_route(struct delivery *delivery,
                                      uint64_t generation, struct span *line,
                                      struct span *key)
{
    struct channel *channel = delivery->channel;
    struct route *route = &channel->metric;

    if (channel->plan.kind == INTAKE_METRIC)
        return route->generation == generation ? route : NULL;
    route = path_cache_guess(&channel->routes, line->text, line->length);
    if (route && route->generation == generation &&
        !delivery->passes_barriers) {
        *line = span_from(*line, route->length + 1);
        return route;
    }
    *key = delivery->dialect->cut(&channel->spelling, line);
    route = path_cache_find(&channel->routes, key->text, key->length);
    return route && route->generation == generation &&
                   !(delivery->passes_barriers &&
                     barriers_near(channel->service, route->node))
               ? route
               : NULL;
}

int dispatch_line(struct delivery *delivery, const char *text, size_t length)
{
    struct channel *channel = delivery->channel;
    const uint64_t generation = store_names_generation(channel->service->store);
    struct span line = trim(text, length), key = { 0 };

    if (says_nothing(line)) {
        if (line.length && delivery->dialect->comment)
            delivery->dialect->comment(&channel->spelling, line);
        return 0;
    }
    delivery->origin.line = line.text;
    delivery->origin.line_length = line.length;

    struct route *route = known_route(delivery, generation, &line, &key);
    if (!route && channel->plan.kind != INTAKE_METRIC)
        return to_key(delivery, key, line, generation, line_is_blank(*text));
    if (!route && check_own_metric(delivery, generation) < 0)
        return error_result(&delivery->err);

    const int result =
        to_route(delivery, route ? route : &channel->metric, line);
    if (result == 0 && delivery->line.timing == TIMING_GIVEN &&
        delivery->lookahead == 0)
        delivery->lookahead = 1;
    return result;
}

/* A line that is not taken was parsed in vain. So a run is at most twice as
 * long as the one before. */
size_t dispatch_run(struct delivery *delivery, const struct span *texts,
                    size_t count)
{
    struct channel *channel = delivery->channel;
    const uint64_t generation = store_names_generation(channel->service->store);
    struct line lines[LONGEST_RUN];
    struct addressed run[LONGEST_RUN];
    struct span trimmed[LONGEST_RUN];
    size_t ready = 0;

    for (size_t used = 0; ready < count && used <= ROOM_TO_SPARE;) {
        struct line *line = &lines[ready];
        struct span rest = trim(texts[ready].text, texts[ready].length), key;

        trimmed[ready] = rest;
        const struct route *route =
            says_nothing(rest) ? NULL
                               : known_route(delivery, generation, &rest, &key);
        if (!route || parse(delivery, rest, used, line) < 0 ||
            line->timing != TIMING_GIVEN || line->left_out.length)
            break;
        run[ready++] = (struct addressed){ route->node, &line->sample };
        used += line->sample.count;
        /* Names that lie there would not outlast the next line. */
        if (channel->spelling.scratch.size)
            break;
    }

    const size_t taken =
        ingest_run(channel->service, run, trimmed, ready, &delivery->origin);
    delivery->lookahead = MIN(2 * taken, LONGEST_RUN);
    return taken;
}
