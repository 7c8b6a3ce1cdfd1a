/* watch.c: runs a command for each change of the alerts beneath a directory.
 *
 * The file `alerts.tsv` has a key on its first line, and then the changes after
 * `start` up to that key; without `start`, the open ones. Two files of the
 * user's keep the key of the last change that is dealt with, and the changes
 * that the command knows as open. */
#include "fs/ctl/ctl.h"
#include "store/base/scalar.h"

#define POLL (SECONDS(1) / 2)
#define LONGEST_PAUSE SECONDS(30)

/* The fields of a line. The first are variables, and the others arguments. */
enum {
    KEY,
    TIME,
    WAS,
    SUMMARY,
    STATE,
    ALERT,
    PATH,
    SOURCE,
    VALUE,
    FIELDS
};

static const char *const variables[] = { "RRDFS_KEY", "RRDFS_TIME", "RRDFS_WAS",
                                         "RRDFS_SUMMARY" };

struct watcher {
    const char *directory;
    char **command;
    const char *cursor_path, *known_path;
    char *cursor;      /* NULL before the first round */
    GHashTable *known; /* the fields of each open change, by its subject */
    bool has_told;     /* since those were saved */
};

static int save(const char *path, const char *text, struct error *err)
{
    g_autoptr(GError) failure = NULL;

    return g_file_set_contents(path, text, -1, &failure)
               ? 0
               : error_set(err, EIO, "%s", failure->message);
}

static int move_cursor(struct watcher *watcher, const char *key,
                       struct error *err)
{
    free(watcher->cursor);
    watcher->cursor = g_strdup(key);
    return save(watcher->cursor_path, key, err);
}

static char *subject_of(char *const *fields)
{
    return g_strjoin("\t", fields[ALERT], fields[PATH], fields[SOURCE], NULL);
}

/* Keys have one length. */
static int by_key(const void *a, const void *b)
{
    return strcmp(**(char **const *)a, **(char **const *)b);
}

/* The fields of each change in a text, in order. */
static GPtrArray *changes_in(const char *text)
{
    GPtrArray *changes =
        g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev);

    for (struct span rest = span_of(text); rest.length;) {
        const struct span next = span_cut(&rest, '\n');
        AUTO_FREE char *line = g_strndup(next.text, next.length);
        g_auto(GStrv) fields = g_strsplit(line, "\t", -1);

        if (g_strv_length(fields) == FIELDS)
            g_ptr_array_add(changes, TAKE(fields));
    }
    g_ptr_array_sort(changes, by_key);
    return changes;
}

static GHashTable *by_subject(const GPtrArray *changes)
{
    GHashTable *table = g_hash_table_new_full(g_str_hash, g_str_equal, free,
                                              (GDestroyNotify)g_strfreev);

    for (guint i = 0; i < changes->len; i++)
        g_hash_table_insert(table, subject_of(changes->pdata[i]),
                            g_strdupv(changes->pdata[i]));
    return table;
}

static int run_command(const struct watcher *watcher, char **fields,
                       struct error *err)
{
    g_autoptr(GPtrArray) words = g_ptr_array_new_with_free_func(free);
    g_autoptr(GError) failure = NULL;
    int status;

    for (char **word = watcher->command; *word; word++)
        g_ptr_array_add(words, g_strdup(*word));
    for (size_t i = 0; fields[i]; i++) {
        AUTO(buf_free) struct buf text = { 0 };

        if (scalar_unescape(fields[i], strlen(fields[i]), &text, err) < 0)
            return error_result(err);
        if (i < COUNT_OF(variables))
            setenv(variables[i], buf_string(&text), true);
        else
            g_ptr_array_add(words, g_strdup(buf_string(&text)));
    }
    g_ptr_array_add(words, NULL);
    if (!g_spawn_sync(NULL, (char **)words->pdata, NULL, G_SPAWN_SEARCH_PATH,
                      NULL, NULL, NULL, NULL, &status, &failure))
        return error_set(err, ENOEXEC, "%s", failure->message);
    return status ? error_set(err, EIO, "%s has failed", *watcher->command) : 0;
}

static int tell(struct watcher *watcher, char **fields, struct error *err)
{
    AUTO_FREE char *subject = subject_of(fields);

    if (run_command(watcher, fields, err) < 0)
        return error_result(err);
    watcher->has_told = true;
    if (strcmp(fields[STATE], "resolved") == 0)
        g_hash_table_remove(watcher->known, subject);
    else
        g_hash_table_insert(watcher->known, TAKE(subject), g_strdupv(fields));
    return 0;
}

/* As a receiver hears it: no change has the key after another's. */
static int dismiss(struct watcher *watcher, char *const *open,
                   struct error *err)
{
    AUTO_FREE char *line = g_strdup_printf(
        "%lld\t%lld\t%s\t%s\tresolved\t%s\t%s\t%s\t",
        strtoll(open[KEY], NULL, 10) + 1, (long long)usec_seconds(usec_now()),
        open[STATE], open[SUMMARY], open[ALERT], open[PATH], open[SOURCE]);
    g_auto(GStrv) fields = g_strsplit(line, "\t", -1);

    return tell(watcher, fields, err);
}

/* An alert that is removed, renamed or brought back records nothing. That shows
 * in what is open, for a subject that has not `changed` since that was read. */
static int reconcile(struct watcher *watcher, const GPtrArray *open,
                     GHashTable *changed, struct error *err)
{
    g_autoptr(GHashTable) present = by_subject(open);
    g_autoptr(GList) subjects = g_hash_table_get_keys(watcher->known);

    for (const GList *each = subjects; each; each = each->next)
        if (!g_hash_table_contains(present, each->data) &&
            !g_hash_table_contains(changed, each->data) &&
            dismiss(watcher, g_hash_table_lookup(watcher->known, each->data),
                    err) < 0)
            return error_result(err);
    for (guint i = 0; i < open->len; i++) {
        char **fields = open->pdata[i];
        AUTO_FREE char *subject = subject_of(fields);
        char *const *known = g_hash_table_lookup(watcher->known, subject);

        if (!g_hash_table_contains(changed, subject) &&
            (!known || strcmp(known[KEY], fields[KEY]) != 0) &&
            tell(watcher, fields, err) < 0)
            return error_result(err);
    }
    return 0;
}

static int save_known(struct watcher *watcher, struct error *err)
{
    g_autoptr(GList) known = g_hash_table_get_values(watcher->known);
    AUTO(buf_free) struct buf text = { 0 };

    for (const GList *each = known; each; each = each->next) {
        AUTO_FREE char *line = g_strjoinv("\t", each->data);

        buf_printf(&text, "%s\n", line);
    }
    watcher->has_told = save(watcher->known_path, buf_string(&text), err) < 0;
    return watcher->has_told ? error_result(err) : 0;
}

static int read_news(const struct watcher *watcher, const char *start,
                     struct buf *out, struct error *err)
{
    AUTO_FREE char *path =
        g_strconcat(watcher->directory, start ? "/alerts,start=" : "/alerts",
                    start ? start : "", ".tsv", NULL);

    return file_read(path, out, err) < 0 ? error_result(err)
           : out->size                   ? 0
                       : error_set(err, EIO, "%s is cut short", path);
}

static int catch_up(struct watcher *watcher, struct error *err)
{
    AUTO(buf_free) struct buf now = { 0 }, since = { 0 };

    if (read_news(watcher, NULL, &now, err) < 0 ||
        (watcher->cursor &&
         read_news(watcher, watcher->cursor, &since, err) < 0))
        return error_result(err);

    g_autoptr(GPtrArray) open = changes_in(buf_string(&now));
    g_autoptr(GPtrArray) changes = changes_in(buf_string(&since));
    g_autoptr(GHashTable) changed = by_subject(changes);

    if (reconcile(watcher, open, changed, err) < 0)
        return error_result(err);
    for (guint i = 0; i < changes->len; i++) {
        char **fields = changes->pdata[i];

        if (tell(watcher, fields, err) < 0 ||
            move_cursor(watcher, fields[KEY], err) < 0)
            return error_result(err);
    }
    if (watcher->has_told && save_known(watcher, err) < 0)
        return error_result(err);
    return watcher->cursor
               ? 0
               : move_cursor(watcher, g_strdelimit(now.data, "\n", '\0'), err);
}

/* There is one for each directory and command. */
static char *find_cursor(const char *directory, char **command)
{
    const char *state = getenv("XDG_STATE_HOME");
    AUTO_FREE char *folder =
        state && *state ? path_join(state, "rrdfs")
                        : path_join(g_get_home_dir(), ".local/state/rrdfs");
    AUTO_FREE char *words = g_strjoinv("\n", command);
    AUTO_FREE char *all = g_strconcat(directory, "\n", words, NULL);
    AUTO_FREE char *hash =
        g_compute_checksum_for_string(G_CHECKSUM_SHA256, all, -1);

    g_mkdir_with_parents(folder, 0700);
    return g_strdup_printf("%s/watch-%.16s", folder, hash);
}

int command_watch(struct invocation given, struct error *err)
{
    AUTO_FREE char *directory = g_canonicalize_filename(*given.operands, NULL);
    AUTO_FREE char *cursor_path = find_cursor(directory, given.operands + 1);
    AUTO_FREE char *program = g_find_program_in_path(given.operands[1]);
    AUTO_FREE char *folder = g_path_get_dirname(cursor_path);
    AUTO_FREE char *known_path = g_strconcat(cursor_path, ".open", NULL),
                   *text = NULL;
    g_autoptr(GPtrArray) open = changes_in(
        g_file_get_contents(known_path, &text, NULL, NULL) ? text : "");
    g_autoptr(GHashTable) known = by_subject(open);
    struct watcher watcher = { directory, given.operands + 1, cursor_path,
                               known_path, .known = known };

    if (!program)
        return error_set(err, ENOENT, "%s: no such command", given.operands[1]);
    if (access(folder, W_OK) < 0)
        return error_system(err, errno, "%s", folder);
    /* One that has run before may be started ahead of the daemon. */
    if (!g_file_get_contents(cursor_path, &watcher.cursor, NULL, NULL) &&
        !file_exists(directory, "alerts.tsv"))
        return error_set(err, ENOENT, "%s is no directory of an rrdfs mount",
                         directory);
    for (usec pause = 0;; g_usleep((gulong)MAX(pause, POLL))) {
        if (catch_up(&watcher, err) == 0) {
            pause = 0;
            continue;
        }
        if (pause == 0)
            say(stderr, "rrdfsctl: will retry: %s", err->text);
        pause = file_exists(directory, "alerts.tsv")
                    ? CLAMP(2 * pause, POLL, LONGEST_PAUSE)
                    : POLL;
    }
}
