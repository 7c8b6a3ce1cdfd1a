#include "fs/alerts/alert.h"

#include "store/base/escape.h"

/* ---- The rule ---- */

/* The text of one posting, which is read into `run`; empty if there is none. */
static struct cursor text_of(struct store *store, const struct node *node,
                             uint64_t number, struct buf *run)
{
    struct posting posting;

    store_postings(store, node, number - 1, number, 1, run);

    struct cursor in = cursor_over(run->data, run->size);

    return posting_next(&in, &posting)
               ? cursor_over(posting.text.text, posting.text.length)
               : cursor_over("", 0);
}

usec alert_text(struct store *store, const struct node *node, struct buf *out)
{
    AUTO(buf_free) struct buf run = { 0 };
    struct cursor in = text_of(store, node, POSTING_RULE, &run);
    const usec written = (usec)get_u64(&in);

    if (out)
        buf_add(out, in.at, in.left);
    return usec_is_valid(written) ? written : 0;
}

struct alert alert_open(struct service *service, struct node *node)
{
    AUTO(buf_free) struct buf text = { 0 }, path = { 0 };
    struct alert alert = { service, node_retain(node),
                           .written = alert_text(service->store, node, &text) };
    bool mendable;

    store_path(service->store, node, &path);

    struct span own = span_of(buf_string(&path));

    if ((alert.in_trash = span_skip(&own, ".rrdfs/trash/")))
        span_cut(&own, '/');
    alert.path = g_strndup(own.text, own.length);
    if (rule_parse((struct span){ buf_string(&text), text.size }, &alert.rule,
                   &mendable, &alert.fault) < 0) {
        rule_free(&alert.rule);
        alert.rule.every = SECONDS(60);
    }
    return alert;
}

void alert_close(struct alert *alert)
{
    rule_free(&alert->rule);
    node_release(alert->node);
    free(alert->path);
}

/* ---- Bookmarks ---- */

struct bookmark bookmark_get(struct store *store, const struct node *node,
                             uint64_t number)
{
    AUTO(buf_free) struct buf run = { 0 };
    struct cursor in = text_of(store, node, number, &run);
    const usec first = (usec)get_u64(&in), second = (usec)get_u64(&in);

    return usec_is_valid(first) && usec_is_valid(second)
               ? (struct bookmark){ first, second }
               : (struct bookmark){ 0 };
}

void bookmark_add(struct buf *run, uint64_t number, struct bookmark bookmark)
{
    const le64 times[] = { le64_of((uint64_t)bookmark.first),
                           le64_of((uint64_t)bookmark.second) };

    posting_put(run, number, times, sizeof times);
}

int bookmark_put(const struct alert *alert, uint64_t number,
                 struct bookmark bookmark, struct error *err)
{
    AUTO(buf_free) struct buf run = { 0 };

    bookmark_add(&run, number, bookmark);
    return store_post(alert->service->store, alert->node, &run, err);
}

/* ---- Recording ---- */

/* It leaves one out, for dismissing a receiver. */
static usec next_key(struct alerting *alerting, usec least)
{
    return alerting->key = MAX(usec_now(), MAX(alerting->key, least) + 2);
}

usec alert_new_key(struct service *service, usec least)
{
    HOLDING(&service->alerting.lock);
    return next_key(&service->alerting, least);
}

const struct definition *alert_ledger(void)
{
    struct definition *ledger = definition_new();
    struct error none;

    ledger->step = 1;
    definition_set_view(ledger, "", 0, &none);
    definition_seal(ledger, &none);
    return ledger;
}

int alert_write(struct service *service, struct node *node, struct span text,
                struct error *err)
{
    AUTO(definition_releasep) const struct definition *ledger = alert_ledger();
    AUTO(buf_free) struct buf old = { 0 }, own = { 0 }, run = { 0 };
    const usec now =
        alert_new_key(service, alert_text(service->store, node, &old));

    if (span_equal(text, (struct span){ buf_string(&old), old.size }))
        return 0;
    put_u64(&own, (uint64_t)now);
    buf_add(&own, text.text, text.length);
    posting_put(&run, POSTING_RULE, own.data, own.size);
    if ((store_create(service->store, node, ledger, 0, ALLOT_IN_FULL, err) <
             0 &&
         err->code != EEXIST) ||
        store_post(service->store, node, &run, err) < 0)
        return error_result(err);
    alerting_stir(&service->alerting);
    return 0;
}

void change_put(struct buf *run, uint64_t number, const struct change *change)
{
    AUTO(buf_free) struct buf text = { 0 };

    put_u64(&text, (uint64_t)change->time);
    put_u8(&text, (uint8_t)change->state);
    put_u8(&text, (uint8_t)change->was);
    put_string(&text, change->path);
    put_string(&text, change->source);
    put_string(&text, change->value);
    posting_put(run, number, text.data, text.size);
}

bool alert_ends_with(const struct alert *alert, usec key)
{
    struct store *store = alert->service->store;
    const uint64_t last = key ? (uint64_t)key : POSTING_HISTORY;

    return !store_postings(store, alert->node, last, POSTING_OPEN, 1, NULL) &&
           (!key ||
            store_postings(store, alert->node, last - 1, last, 1, NULL));
}

int alert_record(const struct alert *alert, struct change *change, usec closes,
                 usec after, struct error *err)
{
    struct alerting *alerting = &alert->service->alerting;
    AUTO(buf_free) struct buf run = { 0 };
    HOLDING(&alerting->lock);
    const uint64_t key = (uint64_t)(change->key = next_key(alerting, 0));

    if (!alert_ends_with(alert, after))
        return error_set(err, ESTALE, "its history has changed");
    change_put(&run, key, change);
    if (change->was != ALERT_RESOLVED)
        posting_put(&run, POSTING_OPEN + (uint64_t)closes, NULL, 0);
    if (change->state != ALERT_RESOLVED)
        change_put(&run, POSTING_OPEN + key, change);

    const int result =
        store_post(alert->service->store, alert->node, &run, err);

    bell_ring(&alerting->changes);
    return result;
}

bool change_next(struct cursor *run, struct change *out)
{
    for (struct posting posting; posting_next(run, &posting);) {
        struct cursor in = cursor_over(posting.text.text, posting.text.length);

        *out = (struct change){ .key = (usec)(posting.number % POSTING_OPEN) };
        out->time = (usec)get_u64(&in);
        out->state = get_u8(&in);
        out->was = get_u8(&in);
        out->path = get_string(&in);
        out->source = get_string(&in);
        out->value = get_string(&in);
        if (!in.overrun && usec_is_valid(out->time) &&
            MAX(out->state, out->was) <= ALERT_FIRING)
            return true;
    }
    return false;
}

/* ---- Labels ---- */

static void set_label(GTree *labels, const char *name, const char *value)
{
    AUTO(buf_free) struct buf text = { 0 };

    escape_percent(&text, value, strcmp(name, "path") == 0 ? "%" : "");
    if (*value && rule_is_label_name(name))
        g_tree_replace(labels, g_strdup(name), g_strdup(buf_string(&text)));
    else
        g_tree_remove(labels, name);
}

static int by_label_name(const void *a, const void *b, void *unused)
{
    (void)unused;
    return strcmp(a, b);
}

GTree *change_labels(const struct alert *alert, const struct change *change)
{
    struct store *store = alert->service->store;
    GTree *labels = g_tree_new_full(by_label_name, NULL, free, free);
    const char *slash = strrchr(alert->path, '/');
    struct span rest = span_of(change->path);
    AUTO(node_releasep) struct node *node = NULL;

    store_follow(store, &rest, NULL, &node);

    AUTO(definition_releasep)
    const struct definition *metric =
        rest.length || alert->rule.sql ? NULL : store_definition(store, node);

    for (uint32_t i = 0; metric && i < metric->label_count; i++)
        set_label(labels, metric->labels[i].name, metric->labels[i].value);
    for (char **name = alert->rule.labels; name && *name; name += 2)
        set_label(labels, name[0], name[1]);
    set_label(labels, "alertname", slash ? slash + 1 : alert->path);
    set_label(labels, "alertstate", "");
    set_label(labels, "alert", alert->path);
    set_label(labels, "path", change_path(alert, change));
    set_label(labels, "source", change->source);
    return labels;
}
