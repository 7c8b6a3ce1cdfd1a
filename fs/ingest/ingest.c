#include "fs/ingest/ingest.h"

#include <unistd.h>

#include "fs/core/paths.h"
#include "fs/ingest/growth.h"
#include "store/base/cleanup.h"
#include "store/base/inlining.h"
#include "store/base/scalar.h"

/* A last sample that is no further ahead of the clock than this is taken for
 * another writer's "now", and not for a mistake. */
#define SAME_MOMENT SECONDS(1)

static void record(struct service *service, struct node *node,
                   const struct origin *origin, bool warning, const char *cause)
{
    const struct refusal refusal = {
        .node = node,
        .uid = origin->who ? origin->who->uid : geteuid(),
        .warning = warning,
        .file = origin->file,
        .input = origin->line,
        .input_length = origin->line_length,
        .cause = cause,
    };

    refusals_add(service, &refusal);
}

int ingest_refuse(struct service *service, struct node *node,
                  const struct origin *origin, const struct error *err)
{
    if (origin->first_refusal && !origin->first_refusal->code)
        *origin->first_refusal = *err;
    record(service, node, origin, false, err->text);
    return error_result(err);
}

void ingest_warn(struct service *service, struct node *node,
                 const struct origin *origin, const char *cause)
{
    record(service, node, origin, true, cause);
}

OUT_OF_LINE void warn(struct service *service, struct node *node,
                      const struct origin *origin,
                      const struct sample_outcome *outcome)
{
    const bool below = outcome->warning == WARNING_BELOW;
    struct error note;

    if (outcome->warning == WARNING_GAP)
        error_format(&note, 0,
                     "taken, but \"%s\" is unknown for the %.10g s since the "
                     "sample before, which is longer than its heartbeat of "
                     "%.10g s; write more often, or raise the heartbeat in "
                     "definition.yaml",
                     outcome->source, outcome->amount, outcome->limit);
    else
        error_format(&note, 0,
                     "taken, but \"%s\" is unknown because %.10g is %s of "
                     "%.10g; if the value is right, change the limit in "
                     "definition.yaml",
                     outcome->source, outcome->amount,
                     below ? "below its min" : "above its max", outcome->limit);
    ingest_warn(service, node, origin, note.text);
}

OUT_OF_LINE void warn_of_replacing(struct service *service, struct node *node,
                                   const struct origin *origin,
                                   const struct sample_outcome *outcome)
{
    char was[VALUE_TEXT_MAX + 1];
    struct error note;

    *value_format(was, outcome->replaced) = '\0';
    error_format(
        &note, 0,
        "taken in place of the sample of that time, where \"%s\" was %s",
        outcome->source, was);
    ingest_warn(service, node, origin, note.text);
}

OUT_OF_LINE void warn_of_stale_rows(struct service *service, struct node *node,
                                    const struct origin *origin, uint32_t rows)
{
    struct error note;

    error_format(&note, 0,
                 "taken, but %u of the rows that it belongs in stay as they "
                 "were: neither exact samples nor narrower rows cover them",
                 rows);
    ingest_warn(service, node, origin, note.text);
}

/* `node` is NULL where there is no directory yet. */
OUT_OF_LINE int check_far_ahead(struct service *service,
                                const struct node *node, usec ahead,
                                const struct config *config, struct error *err)
{
    AUTO(definition_releasep)
    const struct definition *definition =
        node ? store_definition(service->store, node) : NULL;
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

static inline int check_future(struct service *service, const struct node *node,
                               const struct sample *sample,
                               const struct origin *origin, struct error *err)
{
    const usec ahead = sample->time - origin->now;

    return ahead <= origin->config->max_future
               ? 0
               : check_far_ahead(service, node, ahead, origin->config, err);
}

int ingest_check_rights(struct service *service, const struct node *node,
                        const struct credentials *who, struct error *err)
{
    const int result = store_access(service->store, node, who, W_OK | X_OK);

    if (result == -EACCES)
        return error_set(err, EACCES,
                         "user %u may not write to this metric; its owner can "
                         "allow that with chmod",
                         who->uid);
    return result < 0 ? error_system(err, -result, "the metric") : 0;
}

/* Makes the metric or the sources whose lack refused the sample, if it may. */
OUT_OF_LINE int grow_and_append(struct service *service, struct node *node,
                                const struct sample *sample,
                                const struct origin *origin,
                                struct sample_outcome *outcome,
                                struct error *err)
{
    const bool is_new = err->code == ENODATA && origin->may_create;

    if (!is_new && !(err->code == EINVAL && origin->in_fields))
        return error_result(err);
    if (origin->hurried)
        return -EWOULDBLOCK;
    if (is_new && growth_make_metric(service, node, sample, origin, err) < 0)
        return error_result(err);
    if (growth_is_due(service, node, sample, origin) &&
        growth_add_sources(service, node, sample, err) < 0)
        return error_result(err);
    return store_append(service->store, node, sample, origin->now, outcome,
                        err);
}

/* Gives a sample's values to the last one, if they are of the same time. */
OUT_OF_LINE int join_last(struct service *service, struct node *node,
                          const struct sample *sample,
                          const struct origin *origin,
                          struct sample_outcome *outcome, struct error *err)
{
    struct sample part = *sample;
    struct node_stat stat;

    store_stat(service->store, node, &stat);
    if (stat.last_update != sample->time)
        return error_result(err);
    if (origin->hurried)
        return -EWOULDBLOCK;
    part.old = OLD_MERGE;
    return store_append(service->store, node, &part, origin->now, outcome, err);
}

SPECIALIZED int append(struct service *service, struct node *node,
                       const struct sample *sample, const struct origin *origin,
                       struct sample_outcome *outcome, struct error *err)
{
    const int result = (origin->hurried ? store_try_append : store_append)(
        service->store, node, sample, origin->now, outcome, err);

    if (result >= 0 || result == -EWOULDBLOCK)
        return result;

    const int grown =
        grow_and_append(service, node, sample, origin, outcome, err);
    return grown == -ETIME && origin->in_fields
               ? join_last(service, node, sample, origin, outcome, err)
               : grown;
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
OUT_OF_LINE int append_now(struct service *service, struct node *node,
                           const struct sample *given,
                           const struct origin *origin,
                           struct sample_outcome *outcome, struct error *err)
{
    struct sample sample = *given;
    struct node_stat stat;

    sample.old = OLD_REFUSE;
    if (sample.time <= *origin->stamp)
        sample.time = *origin->stamp + !origin->in_fields;
    for (;;) {
        const int result = append(service, node, &sample, origin, outcome, err);
        const usec tried = sample.time;

        if (result >= 0 && !outcome->repeated)
            *origin->stamp = sample.time;
        if (result >= 0 ? !outcome->repeated : result != -ETIME)
            return result;
        store_stat(service->store, node, &stat);
        if (!follow_last(&sample, stat.last_update, *origin->stamp) ||
            sample.time == tried)
            break;
    }
    sample.old = given->old;
    const int result = append(service, node, &sample, origin, outcome, err);
    if (result >= 0)
        *origin->stamp = sample.time;
    return result;
}

SPECIALIZED int take(struct service *service, struct node *node,
                     const struct sample *sample, const struct origin *origin,
                     struct error *err)
{
    struct sample_outcome outcome;

    outcome.repeated = false;
    outcome.warning = WARNING_NONE;
    outcome.stale_rows = 0;
    if (check_future(service, node, sample, origin, err) < 0)
        return error_result(err);

    const int result =
        origin->stamp ? append_now(service, node, sample, origin, &outcome, err)
                      : append(service, node, sample, origin, &outcome, err);
    if (result < 0)
        return result;
    if (outcome.warning != WARNING_NONE)
        (outcome.warning == WARNING_REPLACED ? warn_of_replacing : warn)(
            service, node, origin, &outcome);
    if (outcome.stale_rows)
        warn_of_stale_rows(service, node, origin, outcome.stale_rows);
    return 0;
}

int ingest_sample(struct service *service, struct node *node,
                  const struct sample *sample, const struct origin *origin,
                  struct error *err)
{
    const int result = take(service, node, sample, origin, err);

    if (result == 0 || result == -EWOULDBLOCK)
        return result;
    return ingest_refuse(service, node, origin, err);
}

size_t ingest_run(struct service *service, const struct addressed *run,
                  const struct span *lines, size_t count,
                  const struct origin *origin)
{
    const usec latest = origin->now + origin->config->max_future;
    struct sample_outcome outcome;
    size_t timely = 0;

    while (timely < count && run[timely].sample->time <= latest)
        timely++;

    const size_t taken =
        store_append_run(service->store, run, timely, origin->now, &outcome);
    if (outcome.warning != WARNING_NONE) {
        struct origin last = *origin;

        last.line = lines[taken - 1].text;
        last.line_length = lines[taken - 1].length;
        warn(service, run[taken - 1].node, &last, &outcome);
    }
    return taken;
}

int ingest_judge(struct service *service, struct node *node,
                 const struct sample *sample, const struct origin *origin,
                 struct error *err)
{
    AUTO(image_freep) struct image *image = NULL;
    struct value scratch[MAX_SOURCES];
    const struct value *inputs = NULL;
    struct sample moved = *sample;

    if (check_future(service, node, sample, origin, err) < 0)
        return error_result(err);

    const int result =
        store_read(service->store, node, NULL, NULL, &image, err);
    if (result == -ENODATA && origin->may_create)
        return growth_judge_directory(service, node, sample, origin, err);
    if (result < 0 || growth_is_due(service, node, sample, origin))
        return result;
    if (origin->stamp)
        follow_last(&moved, image->state->last_update, *origin->stamp);
    if (consolidate_check(image->definition, image->state, &moved, scratch,
                          &inputs, err) < 0)
        return error_result(err);
    return 0;
}

int ingest_judge_at(struct service *service, const char *path, size_t length,
                    const struct sample *sample, const struct origin *origin,
                    struct error *err)
{
    AUTO(buf_free) struct buf clean = { 0 };

    if (check_future(service, NULL, sample, origin, err) < 0 ||
        paths_may_make(service, path, length, origin->who, err) < 0)
        return error_result(err);
    paths_clean(path, length, &clean);

    const char *text = buf_string(&clean);
    if (buf_check(&clean, err) < 0)
        return error_result(err);
    return growth_judge_path(text, sample, origin, err);
}

int ingest_sample_at(struct service *service, const char *path, size_t length,
                     const struct sample *sample, const struct origin *origin,
                     struct error *err)
{
    AUTO(node_releasep) struct node *node = NULL;
    unsigned made = 0;

    if (origin->hurried)
        return -EWOULDBLOCK;
    if (ingest_judge_at(service, path, length, sample, origin, err) < 0 ||
        paths_extend(service, path, length, origin->who, &node, &made, err) < 0)
        return ingest_refuse(service, NULL, origin, err);
    if (ingest_check_rights(service, node, origin->who, err) == 0 &&
        take(service, node, sample, origin, err) == 0)
        return 0;
    paths_unmake(service, node, made);
    return ingest_refuse(service, NULL, origin, err);
}
