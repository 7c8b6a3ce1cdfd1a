#include "fs/query/view/scan.h"

#include <ctype.h>

#include "store/base/cleanup.h"

enum {
    MEMBER_BYTES = 64 /* about, beside its path */
};

/* The string of the key that follows `at`, or with NULL the first; or NULL. */
static const char *key_next(const struct scan *scan, const char *at)
{
    at = at ? at + strlen(at) + 1 : scan->key.data;
    return at < scan->key.data + scan->key.size ? at : NULL;
}

const char *scan_key_text(const struct scan *scan, char letter)
{
    const char *at = NULL;

    while ((at = key_next(scan, at)) && *at != letter)
        continue;
    return at ? at + 1 : NULL;
}

/* True also if the letter is of no condition. */
static bool meets(char letter, const char *text, const char *name)
{
    switch (letter) {
    case KEY_IS:
        return strcmp(name, text) == 0;
    case KEY_FROM:
        return strcmp(name, text) >= 0;
    case KEY_BEFORE:
        return strcmp(name, text) < 0;
    case KEY_GLOB:
        return sqlite3_strglob(text, name) == 0;
    case KEY_LIKE:
        return sqlite3_strlike(text, name, 0) == 0;
    default:
        return true;
    }
}

static bool wants_path(const struct scan *scan, const char *path)
{
    for (const char *at = NULL; (at = key_next(scan, at));)
        if (!meets(*at, at + 1, path))
            return false;
    return true;
}

bool scan_wants_source(const struct scan *scan, const char *name)
{
    for (const char *at = NULL; (at = key_next(scan, at));)
        if (isupper(*at) && !meets((char)tolower(*at), at + 1, name))
            return false;
    return true;
}

int scan_charge(struct scan *scan, int64_t bytes, struct error *err)
{
    scan->bytes += bytes;
    scan->run->budget.bytes += bytes;
    return budget_check(&scan->run->budget, err);
}

static int consider(void *context, const struct walk_entry *entry,
                    const struct definition *definition, struct error *err)
{
    struct scan *scan = context;
    const char *path = entry->full_path;
    const int64_t bytes = (int64_t)strlen(path) + MEMBER_BYTES;
    uint32_t sources = 0;

    for (uint32_t i = 0; i < definition->source_count; i++)
        sources += scan_wants_source(scan, definition->sources[i].name);
    if (sources == 0 || !wants_path(scan, path) ||
        !run_reaches(scan->run, entry->node))
        return 0;
    scan->run->budget.bytes += bytes;
    scan->roster_bytes += bytes;
    return roster_enlist(&scan->roster, entry, path, definition, err);
}

/* The deepest directory that holds all that the conditions can name. */
static struct node *find_top(const struct scan *scan)
{
    const char *path = scan_key_text(scan, KEY_IS);
    const char *glob = scan_key_text(scan, KEY_GLOB);

    if (path)
        return run_find(scan->run, path, strlen(path));
    const char *slash = glob ? memrchr(glob, '/', strcspn(glob, "*?[")) : NULL;

    return run_find(scan->run, slash ? glob : "",
                    slash ? (size_t)(slash - glob) : 0);
}

static int by_path(const void *a, const void *b)
{
    return strcmp(((const struct member *)a)->path,
                  ((const struct member *)b)->path);
}

static int find_members(struct scan *scan, struct error *err)
{
    AUTO(node_releasep) struct node *top = find_top(scan);
    struct render_request request = scan->request;

    if (!top)
        return 0;
    request.node = top;
    if (members_walk(&request, consider, scan, err) < 0)
        return error_result(err);
    if (roster_count(&scan->roster) > 1)
        qsort(scan->roster.members.data, roster_count(&scan->roster),
              sizeof(struct member), by_path);
    return budget_check(&scan->run->budget, err);
}

int scan_take_options(const char *options, usec now, struct query *query,
                      struct error *err)
{
    if (query_override(options, strlen(options),
                       QUERY_RANGE | QUERY_ROWS | QUERY_FILTER, now, query,
                       err) < 0)
        return error_wrap(err, "'%s'", options);
    if (query->find)
        return error_set(err, EINVAL, "'%s': in SQL, find is path LIKE",
                         options);
    if (query->combine || query->top)
        return error_set(err, EINVAL,
                         "'%s': in SQL, combine is GROUP BY and top is LIMIT",
                         options);
    return 0;
}

static void scan_freep(struct scan **scan)
{
    scan_free(*scan);
}

int scan_new(struct run *run, struct buf *key, struct scan **out,
             struct error *err)
{
    AUTO(scan_freep) struct scan *scan = calloc(1, sizeof *scan);

    if (!scan)
        return error_no_memory(err);
    scan->run = run;
    scan->key = *key;
    *key = (struct buf){ 0 };
    scan->roster_bytes = (int64_t)(sizeof *scan + scan->key.capacity);
    run->budget.bytes += scan->roster_bytes;
    scan->query = run->query;
    scan->request = *run->request;
    scan->request.query = &scan->query;
    scan->roster.request = &scan->request;

    const char *options = scan_key_text(scan, KEY_OPTIONS);

    if ((options && scan_take_options(options, run->request->now, &scan->query,
                                      err) < 0) ||
        find_members(scan, err) < 0)
        return error_result(err);
    *out = TAKE(scan);
    return 0;
}

void scan_unload(struct scan *scan)
{
    struct table *tables = (void *)scan->tables.data;

    for (size_t i = 0; i < scan->tables.size / sizeof *tables; i++)
        table_free(&tables[i]);
    buf_free(&scan->tables);
    buf_free(&scan->series);
    cells_free(&scan->cells);
    scan->run->budget.bytes -= scan->bytes;
    scan->bytes = 0;
    scan->from = scan->to = 0;
}

void scan_free(struct scan *scan)
{
    if (!scan)
        return;
    scan_unload(scan);
    scan->run->budget.bytes -= scan->roster_bytes;
    roster_free(&scan->roster);
    buf_free(&scan->key);
    free(scan);
}
