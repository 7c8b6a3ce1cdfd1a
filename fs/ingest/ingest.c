#include "fs/ingest/ingest.h"

#include "fs/core/paths.h"
#include "store/base/inlining.h"
#include "store/base/scalar.h"

/* A last sample that is no further ahead of the clock than this is taken for
 * another writer's "now", and not for a mistake. */
#define SAME_MOMENT SECONDS(1)

static void record(const struct origin *origin, struct node *node,
                   struct span line, bool warning, const char *cause)
{
    refusals_add(origin->service,
                 &(struct refusal){ node, origin->who->uid, warning,
                                    .file = origin->file, .input = line.text,
                                    .input_length = line.length,
                                    .cause = cause });
}

void ingest_warn(const struct origin *origin, struct node *node,
                 struct span line, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    AUTO_FREE char *cause = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    record(origin, node, line, true, cause);
}

int ingest_may_wait(const struct origin *origin, struct error *err)
{
    return origin->pace == PACE_HURRIED
               ? error_set(err, EWOULDBLOCK, "the sample has to wait")
               : 0;
}

int ingest_refuse(const struct origin *origin, struct node *node,
                  struct span line, const struct error *err)
{
    if (origin->pace == PACE_JUDGING || err->code == EWOULDBLOCK)
        return error_result(err);
    if (origin->first_refusal &&
        (!origin->first_refusal->code || ingest_is_transient(err->code)))
        *origin->first_refusal = *err;
    if (!origin->attendance || origin->attendance->to_tell)
        record(origin, node, line, false, err->text);
    if (origin->attendance && origin->attendance->to_tell)
        origin->attendance->to_tell--;
    return error_result(err);
}

/* Records all that there is to say of the last sample that was taken. */
OUT_OF_LINE void warn(const struct origin *origin, const struct sample_run *run,
                      const struct sample_outcome *outcome)
{
    struct node *node = run->samples[run->done - 1].node;
    const struct span text = run->texts[run->done - 1];
    char was[VALUE_TEXT_MAX + 1];

    if (outcome->warning == WARNING_REPLACED) {
        *value_format(was, outcome->replaced) = '\0';
        ingest_warn(
            origin, node, text,
            "taken in place of the sample of that time, where \"%s\" was %s",
            outcome->source, was);
    } else if (outcome->warning == WARNING_GLITCH) {
        ingest_warn(origin, node, text,
                    "taken, and the reading of \"%s\" before it, %.15g after "
                    "%.15g, was a glitch, which counts as no growth",
                    outcome->source, outcome->amount, outcome->limit);
    } else if (outcome->warning == WARNING_NEW_METER) {
        ingest_warn(origin, node, text,
                    "taken, but \"%s\" has fallen from %.15g to %.15g, which "
                    "is too much to have been counted from 0; as for a "
                    "replaced meter, that counts as no growth",
                    outcome->source, outcome->limit, outcome->amount);
    } else if (outcome->warning == WARNING_GAP) {
        ingest_warn(origin, node, text,
                    "taken, but \"%s\" is unknown for the %.10g s since the "
                    "sample before, which is longer than its heartbeat of "
                    "%.10g s; write more often, or raise the heartbeat in "
                    "definition.yaml",
                    outcome->source, outcome->amount, outcome->limit);
    } else if (outcome->warning != WARNING_NONE) {
        ingest_warn(origin, node, text,
                    "taken, but \"%s\" is unknown because %.10g is %s of "
                    "%.10g; if the value is right, change the limit in "
                    "definition.yaml",
                    outcome->source, outcome->amount,
                    outcome->warning == WARNING_BELOW ? "below its min"
                                                      : "above its max",
                    outcome->limit);
    }
    if (outcome->stale_rows)
        ingest_warn(origin, node, text,
                    "taken, but %u of the rows that it belongs in stay as they "
                    "were: neither exact samples nor narrower rows cover them",
                    outcome->stale_rows);
}

static inline bool is_timely(const struct origin *origin, struct addressed one)
{
    return one.sample->time - origin->now <= origin->config->max_future;
}

/* A metric with a long step may be further ahead than max_future. */
OUT_OF_LINE int check_far_ahead(const struct origin *origin,
                                struct addressed one, struct error *err)
{
    const struct config *config = origin->config;
    AUTO(definition_releasep)
    const struct definition *definition =
        one.node ? store_definition(origin->service->store, one.node) : NULL;
    const usec ahead = one.sample->time - origin->now;
    const usec unit = ahead > DAYS(10) ? DAYS(1) : SECONDS(1);
    AUTO(buf_free) struct buf text = { 0 };

    if (definition && ahead <= config_most_ahead(config, definition->step))
        return 0;
    scalar_format_duration(&text, (ahead + unit - 1) / unit * unit);
    buf_add_text(&text, " ahead of the clock, and max_future is ");
    scalar_format_duration(&text, config->max_future);
    return error_set(err, ERANGE,
                     "the time is in the future: %s; set the writer's clock "
                     "right, or write N for now",
                     buf_string(&text));
}

int ingest_check_rights(struct service *service, const struct node *node,
                        const struct credentials *who, struct error *err)
{
    const int result = store_access(service->store, node, who, W_OK | X_OK);

    if (result != -EACCES)
        return result < 0 ? error_system(err, -result, "the metric") : 0;
    refusals_deny(service, node);
    return error_set(err, EACCES,
                     "user %u may not write to this metric; its owner can "
                     "allow that with chmod",
                     who->uid);
}

static usec last_update_of(const struct origin *origin, const struct node *node)
{
    return node_stat_of(origin->service->store, node).last_update;
}

static int make_metric(const struct origin *origin, struct addressed one,
                       struct error *err)
{
    AUTO(definition_releasep) const struct definition *definition = NULL;

    if (growth_choose(origin, one, &definition, err) == 0)
        return growth_make_metric(origin, one.node, definition, err);
    return store_is_metric(origin->service->store, one.node)
               ? 0
               : error_result(err);
}

/* Brings a sample whose microsecond is another's to the next that is free. */
static bool take_beside(const struct origin *origin, struct addressed given,
                        struct sample_outcome *outcome, struct error *err)
{
    struct sample moved = *given.sample;
    const struct addressed one = { given.node, &moved };

    while (err->code == ETIME && ++moved.time < given.sample->time + 1000)
        if (store_take(origin->service->store, &one, 1, origin->now, true,
                       outcome, err))
            return true;
    return false;
}

/* The store has refused the first sample. Brings it again if that was for lack
 * of a metric or a source that it may make, or of a finer time, or if it is a
 * part of the last one. */
OUT_OF_LINE bool mend(const struct origin *origin,
                      const struct addressed *samples, size_t count,
                      struct sample_outcome *outcome, struct error *err)
{
    struct store *store = origin->service->store;
    struct addressed one = *samples;
    const bool is_new = err->code == ENODATA && origin->may_create;
    struct sample part = *one.sample;

    if (is_new || (err->code == EINVAL && origin->in_fields)) {
        if (ingest_may_wait(origin, err) < 0 ||
            (is_new && make_metric(origin, one, err) < 0) ||
            (growth_is_due(origin, one) &&
             growth_add_sources(origin, samples, count, err) < 0))
            return false;
        if (store_take(store, &one, 1, origin->now, true, outcome, err))
            return true;
    }
    if (err->code == ETIME && part.old == OLD_WELCOME)
        return origin->has_nanos && ingest_may_wait(origin, err) == 0 &&
               take_beside(origin, one, outcome, err);
    part.old = OLD_MERGE;
    one.sample = &part;
    return err->code == ETIME && origin->in_fields &&
           last_update_of(origin, one.node) == part.time &&
           ingest_may_wait(origin, err) == 0 &&
           store_take(store, &one, 1, origin->now, true, outcome, err);
}

/* How many lines, from the first on, have fields of one sample. */
static inline size_t count_parts(const struct addressed *samples, size_t count)
{
    size_t parts = 1;

    while (parts < count && samples[parts].node == samples->node &&
           samples[parts].sample->time == samples->sample->time)
        parts++;
    return parts;
}

/* A sample costs by its metric's width, so its parts go in as one if they can:
 * their values lie side by side. The receipt counts just the first, and so they
 * must be no events, which would count again. */
OUT_OF_LINE bool take_whole(const struct origin *origin,
                            const struct addressed *parts, size_t count,
                            struct sample_outcome *outcome, struct error *err)
{
    struct sample whole = *parts->sample;

    for (size_t i = 1; i < count; i++)
        whole.count += parts[i].sample->count;
    whole.kind = SAMPLE_NO_EVENT;
    return parts->sample->kind != SAMPLE_EVENT &&
           store_take(origin->service->store,
                      &(struct addressed){ parts->node, &whole }, 1,
                      origin->now, origin->pace != PACE_HURRIED, outcome, err);
}

/* Returns as store_take() does, but may stop before any sample. */
static inline size_t take(const struct origin *origin,
                          const struct addressed *samples, size_t count,
                          struct sample_outcome *outcome, struct error *err)
{
    const size_t parts = origin->in_fields ? count_parts(samples, count) : 1;
    size_t single = origin->in_fields ? 1 : count;

    if (parts > 1 && take_whole(origin, samples, parts, outcome, err))
        return parts;
    while (single < count && count_parts(samples + single, count - single) == 1)
        single++;

    const size_t taken =
        store_take(origin->service->store, samples, single, origin->now,
                   origin->pace != PACE_HURRIED, outcome, err);

    return taken + (err->code &&
                    mend(origin, samples + taken, count - taken, outcome, err));
}

/* Moves a sample that means "now" just past the last, unless that one lies in
 * the future. */
static bool follow_last(struct sample *sample, usec last, usec stamp)
{
    if (last > stamp && last > usec_now() + SAME_MOMENT)
        return false;
    if (sample->time <= last)
        sample->time = last + 1;
    return true;
}

/* Two samples of one moment are two samples, and neither corrects the other. So
 * one counts as old only behind a last sample that lies in the future. */
OUT_OF_LINE size_t take_now(const struct origin *origin, struct addressed given,
                            struct sample_outcome *outcome, struct error *err)
{
    struct sample sample = *given.sample;
    const struct addressed one = { given.node, &sample };
    size_t taken;

    sample.old = OLD_REFUSE;
    if (sample.time <= *origin->stamp)
        sample.time = *origin->stamp + !origin->in_fields;
    while ((taken = take(origin, &one, 1, outcome, err)) ? outcome->repeated
                                                         : err->code == ETIME) {
        const usec tried = sample.time;

        if (!follow_last(&sample, last_update_of(origin, one.node),
                         *origin->stamp) ||
            sample.time == tried) {
            sample.old = given.sample->old;
            taken = take(origin, &one, 1, outcome, err);
            break;
        }
    }
    if (taken)
        *origin->stamp = sample.time;
    return taken;
}

/* Slow. */
OUT_OF_LINE int judge(const struct origin *origin, struct addressed one,
                      struct error *err)
{
    AUTO(image_freep) struct image *image = NULL;
    AUTO(definition_releasep) const struct definition *definition = NULL;
    struct value scratch[MAX_SOURCES];
    const struct value *inputs = NULL;
    struct sample moved = *one.sample;
    const int result = one.node ? store_read_latest(origin->service->store,
                                                    one.node, &image, err)
                                : -ENODATA;

    if (result == -ENODATA && origin->may_create)
        return growth_choose(origin, one, &definition, err);
    if (result < 0 || growth_is_due(origin, one))
        return result;
    if (origin->stamp)
        follow_last(&moved, image->state->last_update, *origin->stamp);
    return consolidate_check(image->definition, image->state, &moved, scratch,
                             &inputs, err) < 0
               ? error_result(err)
               : 0;
}

/* For samples that have their nodes. Leaves the refusal to its caller. */
SPECIALIZED int store_run(const struct origin *origin, struct sample_run *run,
                          struct error *err)
{
    const struct addressed *first = &run->samples[run->done];
    struct sample_outcome outcome;
    size_t timely = 1;

    while (run->done + timely < run->count && is_timely(origin, first[timely]))
        timely++;
    run->done += origin->stamp ? take_now(origin, *first, &outcome, err)
                               : take(origin, first, timely, &outcome, err);
    for (; origin->attendance && first < run->samples + run->done; first++)
        if (first->sample->time == origin->attendance->time)
            put_u64(&origin->attendance->ids, node_id(first->node));
    if (err->code)
        return error_result(err);
    if (outcome.warning != WARNING_NONE || outcome.stale_rows)
        warn(origin, run, &outcome);
    return 0;
}

/* For one whose path does not exist yet. A refusal leaves no directory. */
OUT_OF_LINE int store_at_path(const struct origin *origin,
                              struct sample_run *run, struct error *err)
{
    const struct buf *path = &origin->series->path;
    struct node **node = &run->samples[run->done].node;
    AUTO(definition_releasep) const struct definition *definition = NULL;
    unsigned made = 0;

    if (ingest_may_wait(origin, err) < 0 ||
        growth_choose(origin, run->samples[run->done], &definition, err) < 0 ||
        paths_extend(origin->service, path->data, path->size, origin->who, node,
                     &made, err) < 0)
        return error_result(err);
    if (ingest_check_rights(origin->service, *node, origin->who, err) == 0 &&
        (!made || growth_make_metric(origin, *node, definition, err) == 0) &&
        store_run(origin, run, err) == 0)
        return 0;
    paths_unmake(origin->service, *node, made);
    node_release(TAKE(*node));
    return error_result(err);
}

int ingest_run(const struct origin *origin, struct sample_run *run,
               struct error *err)
{
    const struct addressed first = run->samples[run->done];
    int result =
        is_timely(origin, first) ? 0 : check_far_ahead(origin, first, err);

    assert(run->done < run->count);
    assert(run->done + 1 == run->count ||
           (first.node && !origin->series && !origin->stamp));
    if (result == 0 && origin->pace == PACE_JUDGING)
        return judge(origin, run->samples[run->done++], err);
    if (result == 0)
        result = first.node ? store_run(origin, run, err)
                            : store_at_path(origin, run, err);
    if (result == 0 || result == -EWOULDBLOCK)
        return result;

    const size_t refused = run->done++;

    return ingest_refuse(origin, run->samples[refused].node,
                         run->texts[refused], err);
}
