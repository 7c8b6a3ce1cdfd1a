/* trial.c: a rule on the past. Its ward records nothing in the store. */
#include "fs/alerts/patrol.h"
#include "fs/alerts/report.h"
#include "fs/alerts/subjects.h"

#define USUAL_RANGE DAYS(7)

enum {
    MOST_SQL_RUNS = 500
};

struct trial {
    struct render_request request; /* at the end of the range */
    usec start;
    struct ward *ward;
    GHashTable *heard; /* by subject: the times of its samples */
    struct error *err;
};

static void hear(struct trial *trial, struct subject *subject,
                 const struct timeline *timeline)
{
    GArray *times = g_hash_table_lookup(trial->heard, subject);

    if (!times) {
        times = g_array_new(false, false, sizeof(usec));
        g_hash_table_insert(trial->heard, subject, times);
    }
    for (size_t i = 0; i < timeline->count; i++)
        if (!isnan(timeline->data[i].value))
            g_array_append_val(times, timeline->data[i].time);
}

static void try_metric(void *context, const struct matched *metric)
{
    struct trial *trial = context;
    const struct rule *rule = &trial->ward->alert.rule;
    const atomic_bool *stop = trial->request.stop;
    AUTO(timelines_free) struct timelines timelines = { 0 };
    struct error err;

    if (stop && *stop)
        error_format(trial->err, EINTR, "interrupted");
    if (trial->err->code)
        return;
    if (timelines_read(&trial->request, metric,
                       MIN(trial->start, metric->stat.last_update), true,
                       &timelines, &err) < 0) {
        error_format(trial->err, err.code, "%s: %s", metric->path, err.text);
        return;
    }
    for (uint32_t i = 0; i < timelines.count; i++) {
        const char *name = metric->definition->sources[i].name;

        if (!subjects_has_source(rule, name))
            continue;
        if (rule->silent)
            hear(trial,
                 ward_meet(trial->ward, metric->whole,
                           rule->sources ? name : ""),
                 &timelines.of[i]);
        else
            episode_follow(&ward_meet(trial->ward, metric->path, name)->episode,
                           rule, &timelines.of[i], trial->start);
    }
}

static void try_silences(void *subject, void *heard, void *context)
{
    const struct trial *trial = context;
    const struct rule *rule = &trial->ward->alert.rule;
    struct episode *episode = &((struct subject *)subject)->episode;
    GArray *times = heard;

    g_array_sort(times, by_number);
    for (guint i = 0; i < times->len; i++) {
        const usec *time = &g_array_index(times, usec, i);
        const usec next = i + 1 < times->len ? time[1] : trial->request.now + 1;

        episode_enter(episode, ALERT_RESOLVED, *time, NAN);
        if (next > trial->start)
            episode_wait(episode, rule, *time, next - 1);
    }
}

static void try_sql(struct trial *trial)
{
    const usec end = trial->request.now;
    const usec every = MAX(trial->ward->alert.rule.every,
                           (end - trial->start) / MOST_SQL_RUNS);

    for (trial->request.now = trial->start;
         trial->request.now <= end && !trial->err->code;
         trial->request.now += every) {
        ward_ask(trial->ward, &trial->request, every);
        *trial->err = trial->ward->failure;
    }
}

int report_trial(const struct render_request *request, change_fn *visit,
                 void *context, struct error *err)
{
    const struct query *query = request->query;
    const usec end = query->has_end ? query->end : request->now;
    AUTO(buf_free) struct buf run = { .limit = 64 * MIB };
    g_autoptr(GHashTable) heard =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    struct trial trial = {
        *request, query->has_start ? query->start : end - USUAL_RANGE,
        ward_new(alert_open(request->service, request->node), &run), heard, err
    };

    trial.request.query = &(struct query){ 0 };
    trial.request.now = end;
    *err = trial.ward->alert.fault;
    if (trial.ward->alert.rule.sql)
        try_sql(&trial);
    else
        subjects_walk(&trial.request, &trial.ward->alert.rule, try_metric,
                      &trial);
    g_hash_table_foreach(heard, try_silences, &trial);
    ward_free(trial.ward);
    if (err->code || buf_check(&run, err) < 0)
        return error_result(err);
    report_run(request, request->node, &run, visit, context);
    return 0;
}
