/* Each thread takes the beat that is most overdue, so a slow one holds up no
 * other. SQL can take long, and never gets all the threads. */
#include "fs/alerts/patrol.h"
#include "store/base/pool.h"

enum {
    THREADS = 4,
    SQL_THREADS = 2,
};

/* Threads that walk together fight over the store. So one joins in only when
 * another has taken so long. */
#define SLOW_BEAT (SECONDS(1) / 20)

/* The wards that one patrol can serve. */
struct beat {
    char *key;
    uint32_t uid;
    struct patrol patrol;
    GPtrArray *wards;
    usec due; /* by the monotonic clock */
    bool has_sql;
    bool is_busy; /* then it is its thread's, and others change nothing in it */
};

struct sentry {
    struct service *service;
    usec began;
    atomic_bool stopping;
    pthread_t threads[THREADS];
    unsigned started;

    pthread_mutex_t lock; /* for the rest */
    GPtrArray *beats;
    unsigned asking; /* busy beats with SQL */
    usec quiet_until;
};

static void beat_free(void *item)
{
    struct beat *beat = item;

    g_ptr_array_unref(beat->wards);
    patrol_free(&beat->patrol);
    free(beat->key);
    free(beat);
}

static struct beat *find_beat(struct sentry *sentry, const char *key)
{
    for (guint i = 0; i < sentry->beats->len; i++)
        if (strcmp(((struct beat *)sentry->beats->pdata[i])->key, key) == 0)
            return sentry->beats->pdata[i];

    struct beat *beat = g_new(struct beat, 1);

    *beat = (struct beat){ g_strdup(key), .patrol = patrol_new(sentry->began),
                           .wards = g_ptr_array_new_with_free_func(
                               (GDestroyNotify)ward_free) };
    g_ptr_array_add(sentry->beats, beat);
    return beat;
}

static void make_ward(struct sentry *sentry, struct node *node)
{
    const struct node_stat stat = node_stat_of(sentry->service->store, node);
    struct alert alert = alert_open(sentry->service, node);
    const struct rule *rule = &alert.rule;
    AUTO(buf_free) struct buf key = { 0 };

    buf_printf(&key, "%u %d %lld %llu %s", stat.owner.uid, !rule->silent,
               (long long)rule->every,
               rule->sql || alert.fault.code ? (unsigned long long)stat.id : 0,
               rule->match ? rule->match : "");
    for (char **label = rule->labels_wanted; label && *label; label++)
        buf_printf(&key, "\n%s", *label);

    /* One that is being made has no text for a moment. */
    struct beat *beat = alert.written || stat.changed < sentry->began
                            ? find_beat(sentry, buf_string(&key))
                            : NULL;

    if (!beat || beat->is_busy) {
        alert_close(&alert);
        return;
    }
    beat->uid = stat.owner.uid;
    beat->has_sql = rule->sql;
    beat->due = 0;
    g_ptr_array_add(beat->wards, ward_new(alert, NULL));
}

/* Drops the wards that are not as the store has them. If there are any, it says
 * so, and tells all threads and receivers. */
static bool drop_stale(struct service *service, struct beat *beat)
{
    struct store *store = service->store;
    const guint had = beat->wards->len;

    for (guint i = had; i-- > 0;) {
        const struct alert *alert =
            &((struct ward *)beat->wards->pdata[i])->alert;
        const struct node_stat stat = node_stat_of(store, alert->node);

        if (stat.in_trash || stat.owner.uid != beat->uid || !stat.is_ledger ||
            alert_text(store, alert->node, NULL) != alert->written)
            g_ptr_array_remove_index(beat->wards, i);
    }
    if (beat->wards->len < had)
        alerting_stir(&service->alerting);
    return beat->wards->len < had;
}

/* Makes the wards those of the store. Each thread does so when the bell has
 * rung, and so a busy beat is seen to by its own. */
static void muster(struct sentry *sentry)
{
    g_autoptr(GPtrArray) nodes = store_ledgers(sentry->service->store, false);
    g_autoptr(GHashTable) known = g_hash_table_new(NULL, NULL);

    for (guint i = sentry->beats->len; i-- > 0;) {
        struct beat *beat = sentry->beats->pdata[i];

        if (!beat->is_busy)
            drop_stale(sentry->service, beat);
        for (guint k = 0; k < beat->wards->len; k++)
            g_hash_table_add(
                known, ((struct ward *)beat->wards->pdata[k])->alert.node);
        if (beat->wards->len == 0)
            g_ptr_array_remove_index(sentry->beats, i);
    }
    for (guint i = 0; i < nodes->len; i++)
        if (!g_hash_table_contains(known, nodes->pdata[i]))
            make_ward(sentry, nodes->pdata[i]);
}

static void walk_beat(struct sentry *sentry, struct beat *beat)
{
    struct ward **wards = (struct ward **)beat->wards->pdata;
    AUTO_FREE struct credentials *who = credentials_of_user(beat->uid);
    const struct render_request request = {
        .service = sentry->service,
        .node = store_root(sentry->service->store),
        .query = &(struct query){ 0 },
        .who = who,
        .now = usec_now(),
        .stop = &sentry->stopping,
    };

    beat->due = usec_uptime() + wards[0]->alert.rule.every;
    patrol_run(&beat->patrol, wards, beat->wards->len, &request);
}

static struct beat *most_overdue(const struct sentry *sentry)
{
    struct beat *best = NULL;

    for (guint i = 0; i < sentry->beats->len; i++) {
        struct beat *beat = sentry->beats->pdata[i];

        if (!beat->is_busy && (!best || beat->due < best->due) &&
            (!beat->has_sql || sentry->asking < SQL_THREADS))
            best = beat;
    }
    return best;
}

static void *keep_watch(void *context)
{
    struct sentry *sentry = context;
    struct bell *bell = &sentry->service->alerting.rules;
    HOLDING(&sentry->lock);

    for (uint64_t heard, mustered = UINT64_MAX;
         heard = bell->rings, !sentry->stopping; mustered = heard) {
        if (heard != mustered)
            muster(sentry);

        struct beat *next = most_overdue(sentry);
        const usec due = next ? MAX(next->due, sentry->quiet_until) : NEVER;

        if (!next || due > usec_uptime()) {
            pthread_mutex_unlock(&sentry->lock);
            bell_await(bell, heard, due);
            pthread_mutex_lock(&sentry->lock);
        } else if (!drop_stale(sentry->service, next)) {
            next->is_busy = true;
            sentry->quiet_until = usec_uptime() + SLOW_BEAT;
            sentry->asking += next->has_sql;
            pthread_mutex_unlock(&sentry->lock);
            walk_beat(sentry, next);
            pthread_mutex_lock(&sentry->lock);
            sentry->asking -= next->has_sql;
            next->is_busy = false;
            sentry->quiet_until = 0;
        }
    }
    return NULL;
}

int sentry_start(struct service *service, struct sentry **out,
                 struct error *err)
{
    struct sentry *sentry = *out = g_new(struct sentry, 1);

    *sentry =
        (struct sentry){ service, usec_now(), .lock = PTHREAD_MUTEX_INITIALIZER,
                         .beats = g_ptr_array_new_with_free_func(beat_free) };
    for (; sentry->started < THREADS; sentry->started++) {
        const int failure = thread_start(&sentry->threads[sentry->started],
                                         "alerts", keep_watch, sentry);

        if (failure)
            return error_system(err, failure, "start a thread");
    }
    return 0;
}

void sentry_stop(struct sentry *sentry)
{
    if (!sentry)
        return;
    sentry->stopping = true;
    bell_ring(&sentry->service->alerting.rules);
    for (unsigned i = 0; i < sentry->started; i++)
        pthread_join(sentry->threads[i], NULL);
    g_ptr_array_unref(sentry->beats);
    free(sentry);
}
