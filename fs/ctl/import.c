/* import.c: a tree of files into a mount. It first lists what there is, so that
 * progress has a total, and so that a destination inside the tree is not read
 * while it grows. */
#include <fts.h>
#include <libgen.h>
#include <linux/magic.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "fs/core/paths.h"
#include "fs/ctl/commands.h"
#include "fs/ctl/files.h"
#include "fs/ctl/import_metric.h"
#include "store/base/cleanup.h"

enum task_kind {
    TASK_ENTER, /* make a directory */
    TASK_LEAVE, /* give it its owner and mode, now that it is filled */
    TASK_ARCHIVE,
    TASK_DUMP,
    TASK_COPY, /* a metric's directory in a copy of a mount */
    TASK_VIEW, /* and a view's */
};

struct task {
    enum task_kind kind;
    char *from, *to;
    struct stat status;
};

struct import {
    const char *to;
    size_t from_length;
    struct stat to_status;
    bool verify;
    struct buf tasks; /* struct task */
    size_t metrics, done, failures, left_out;
    char *first_left_out;
    size_t outcomes[IMPORT_NEWER + 1];
    bool on_terminal;
    usec progress_shown;
};

/* ---- Reporting ---- */

static void clear_progress(const struct import *import)
{
    if (import->on_terminal)
        fputs("\r\033[K", stderr);
}

static void show_progress(struct import *import)
{
    const usec now = usec_of_clock(CLOCK_MONOTONIC);

    if (now - import->progress_shown <
        (import->on_terminal ? SECONDS(1) / 10 : SECONDS(10)))
        return;
    import->progress_shown = now;
    clear_progress(import);
    fprintf(stderr, "importing %zu of %zu%s", import->done + 1, import->metrics,
            import->on_terminal ? "" : "\n");
}

static void fail(struct import *import, const char *path, const char *cause)
{
    clear_progress(import);
    say(stderr, "failed: %s: %s", path, cause);
    import->failures++;
}

/* ---- Listing ---- */

/* The metric is named as the entry is, less `cut` bytes at the end. */
static int add_task(struct import *import, enum task_kind kind,
                    const FTSENT *entry, const struct stat *status, size_t cut,
                    struct error *err)
{
    const char *relative = entry->fts_level
                               ? entry->fts_path + import->from_length
                           : entry->fts_info != FTS_D ? entry->fts_name
                                                      : "";
    AUTO_FREE char *from = strdup(entry->fts_path);
    AUTO_FREE char *to = path_join(import->to, relative + (*relative == '/'));
    struct task *task = (void *)buf_room(&import->tasks, sizeof *task);

    if (!from || !to || !task)
        return error_no_memory(err);
    to[strlen(to) - cut] = '\0';
    *task = (struct task){ kind, TAKE(from), TAKE(to), *status };
    import->tasks.size += sizeof *task;
    import->metrics += kind >= TASK_ARCHIVE;
    return 0;
}

static bool is_copy_of_metric(const char *directory)
{
    return file_exists(directory, "archive.rrd") &&
           file_exists(directory, "definition.yaml");
}

/* A copy of a mount shows each metric several times over. */
static bool is_another_view(const FTSENT *entry, size_t cut)
{
    AUTO_FREE char *stem = strndup(entry->fts_path, entry->fts_pathlen - cut);

    if (entry->fts_level == 0) /* it was asked for by name */
        return false;
    if (entry->fts_parent->fts_number == TASK_COPY &&
        (strcmp(entry->fts_name, "archive.rrd") == 0 ||
         strcmp(entry->fts_name, "dump.xml") == 0))
        return true;
    return stem && is_copy_of_metric(stem) &&
           strcmp(entry->fts_path + strlen(stem), ".rrd") == 0;
}

static int list_file(struct import *import, const FTSENT *entry,
                     struct error *err)
{
    const bool in_copy =
        entry->fts_level && entry->fts_parent->fts_number == TASK_COPY;
    size_t cut = 0;
    enum original_form form = original_form_by_name(entry->fts_name, &cut);
    struct stat status;

    if (form ? is_another_view(entry, cut) : in_copy)
        return 0;
    if (stat(entry->fts_path, &status) < 0) {
        if (form)
            fail(import, entry->fts_path, strerror(errno));
        return 0;
    }
    if (S_ISDIR(status.st_mode))
        say(stderr, "skipped: %s: a link to a directory", entry->fts_path);
    if (!S_ISREG(status.st_mode))
        return 0;
    if (!form &&
        original_form_by_content(entry->fts_path, &form, &cut, err) < 0)
        say(stderr, "skipped: %s: %s", entry->fts_path, err->text);
    if (!form) {
        if (import->left_out++ == 0)
            import->first_left_out = strdup(entry->fts_path);
        return 0;
    }
    /* Whoever could read the file may search the directory. */
    status.st_mode = (status.st_mode & 0777) | (status.st_mode & 0444) >> 2;
    return add_task(import, form == FORM_DUMP ? TASK_DUMP : TASK_ARCHIVE, entry,
                    &status, cut, err);
}

static int list_directory(struct import *import, FTS *tree, FTSENT *entry,
                          struct error *err)
{
    const struct stat *status = entry->fts_statp;

    if (strcmp(entry->fts_name, ".rrdfs") == 0 ||
        (status->st_dev == import->to_status.st_dev &&
         status->st_ino == import->to_status.st_ino)) {
        fts_set(tree, entry, FTS_SKIP);
        return 0;
    }
    if (is_copy_of_metric(entry->fts_path)) {
        entry->fts_number = TASK_COPY;
        return add_task(import, TASK_COPY, entry, status, 0, err);
    }
    if (file_exists(entry->fts_path, "view.sql") &&
        file_exists(entry->fts_path, "errors"))
        return add_task(import, TASK_VIEW, entry, status, 0, err);
    if (entry->fts_level == 0)
        return 0;
    entry->fts_number = TASK_LEAVE;
    return add_task(import, TASK_ENTER, entry, status, 0, err);
}

static int list_entry(struct import *import, FTS *tree, FTSENT *entry,
                      struct error *err)
{
    switch (entry->fts_info) {
    case FTS_D:
        return list_directory(import, tree, entry, err);
    case FTS_DP:
        if (entry->fts_number != TASK_LEAVE)
            return 0;
        return add_task(import, TASK_LEAVE, entry, entry->fts_statp, 0, err);
    case FTS_DNR:
    case FTS_ERR:
    case FTS_NS:
        fail(import, entry->fts_path, strerror(entry->fts_errno));
        return 0;
    default:
        return list_file(import, entry, err);
    }
}

/* So a.rrd comes before a.xml, which has fewer digits, and wins a tie. */
static int by_name(const FTSENT **a, const FTSENT **b)
{
    return strcmp((*a)->fts_name, (*b)->fts_name);
}

static int list_tasks(struct import *import, const char *from,
                      struct error *err)
{
    AUTO_FREE char *root = strdup(from);

    if (!root)
        return error_no_memory(err);
    import->from_length = strlen(root);
    while (import->from_length > 1 && root[import->from_length - 1] == '/')
        root[--import->from_length] = '\0';

    FTS *tree = fts_open((char *[]){ root, NULL },
                         FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, by_name);
    int result = tree ? 0 : error_system(err, errno, "%s", from);
    while (result == 0) {
        FTSENT *entry = fts_read(tree);

        if (!entry) {
            result = errno ? error_system(err, errno, "%s", from) : 0;
            break;
        }
        result = list_entry(import, tree, entry, err);
    }
    if (tree)
        fts_close(tree);
    if (result == 0 && !import->metrics)
        return error_set(err, ENOENT,
                         "%s has no RRD file, dump, whisper file or MRTG log",
                         from);
    return result;
}

/* ---- Doing ---- */

/* The path of a task in the mount, clear of the files of the metrics on it. */
static void place(const struct import *import, const char *to, struct buf *out)
{
    struct span rest = span_from(span_of(to), strlen(import->to));
    struct stat status;

    buf_add_text(out, import->to);
    while (rest.length) {
        const struct span name = span_cut(&rest, '/');

        if (!name.length)
            continue;

        const bool in_metric = file_exists(buf_string(out), "definition.yaml");
        buf_printf(out, "/%.*s", (int)name.length, name.text);
        if (in_metric && stat(buf_string(out), &status) == 0 &&
            S_ISREG(status.st_mode))
            buf_add_text(out, SIDESTEP_SUFFIX);
    }
}

/* EEXIST says that a subdirectory has the name of one of a metric's files. */
static int import_beside(struct original *original, struct buf *to, bool verify,
                         struct error *err)
{
    const int outcome = import_metric(original, buf_string(to), verify, err);

    if (outcome != -EEXIST || original->definition_path)
        return outcome;
    original_unload(original);
    buf_add_text(to, SIDESTEP_SUFFIX);
    return import_metric(original, buf_string(to), verify, err);
}

static int do_metric(struct import *import, const struct task *task,
                     struct buf *to, struct error *err)
{
    const bool is_copy = task->kind == TASK_COPY;
    AUTO_FREE char *archive = path_join(task->from, "archive.rrd");
    AUTO_FREE char *definition = path_join(task->from, "definition.yaml");
    AUTO(original_unload)
    struct original original = { .path = is_copy ? archive : task->from,
                                 .definition_path = is_copy ? definition : NULL,
                                 .is_dump = task->kind == TASK_DUMP,
                                 .status = task->status };

    show_progress(import);
    import->done++;
    if (!archive || !definition)
        return error_no_memory(err);

    const int outcome =
        task->kind == TASK_VIEW
            ? import_view(task->from, &task->status, buf_string(to), err)
            : import_beside(&original, to, import->verify, err);
    if (outcome < 0)
        return outcome;
    import->outcomes[outcome]++;
    if (outcome == IMPORT_DONE && strstr(buf_string(to), SIDESTEP_SUFFIX) &&
        !strstr(task->to, SIDESTEP_SUFFIX)) {
        clear_progress(import);
        say(stderr, "renamed: %s is %s", task->from, buf_string(to));
    }
    if (outcome == IMPORT_NEWER) {
        clear_progress(import);
        say(stderr, "kept: %s has a later last update than %s", buf_string(to),
            task->from);
    }
    return 0;
}

static int do_task(struct import *import, const struct task *task,
                   struct error *err)
{
    AUTO(buf_free) struct buf to = { 0 };

    place(import, task->to, &to);
    if (buf_check(&to, err) < 0)
        return error_result(err);
    switch (task->kind) {
    case TASK_ENTER:
        return import_mkdir(buf_string(&to), err);
    case TASK_LEAVE: /* if a.rrd has made a/ a metric, the file's rights hold */
        if (file_exists(buf_string(&to), "definition.yaml"))
            return 0;
        return import_ownership(buf_string(&to), &task->status, err);
    default:
        return do_metric(import, task, &to, err);
    }
}

/* Elsewhere the documents would only be copied, and seem to be imported. */
static bool is_in_mount(const char *path)
{
    AUTO_FREE char *real = realpath(path, NULL);
    struct statfs filesystem;

    for (char *at = real; at; at = strcmp(at, "/") != 0 ? dirname(at) : NULL) {
        if (statfs(at, &filesystem) < 0 ||
            filesystem.f_type != FUSE_SUPER_MAGIC)
            return false;
        if (file_exists(at, ".rrdfs/update"))
            return true;
    }
    return false;
}

static int check_destination(struct import *import, struct error *err)
{
    AUTO_FREE char *parent = strdup(import->to);

    if (!parent)
        return error_no_memory(err);

    const bool exists = stat(import->to, &import->to_status) == 0;
    if (!is_in_mount(exists ? import->to : dirname(parent)))
        return error_set(err, EINVAL, "%s is not a directory in an rrdfs mount",
                         import->to);
    return 0;
}

static int run(struct import *import, const char *from, struct error *err)
{
    if (check_destination(import, err) < 0 || list_tasks(import, from, err) < 0)
        return error_result(err);
    if (access(import->to, F_OK) < 0 && mkdir(import->to, 0777) < 0)
        return error_system(err, errno, "cannot make %s", import->to);

    const struct task *tasks = (void *)import->tasks.data;
    for (size_t i = 0; i < import->tasks.size / sizeof *tasks; i++)
        if (do_task(import, &tasks[i], err) < 0)
            fail(import, tasks[i].from, err->text);
    clear_progress(import);
    if (import->first_left_out)
        say(stderr,
            "left out: %zu of the files, such as %s, which are of no known "
            "format",
            import->left_out, import->first_left_out);
    say(stdout,
        "%zu imported, %zu already there, %zu later in the mount, %zu failed%s",
        import->outcomes[IMPORT_DONE], import->outcomes[IMPORT_PRESENT],
        import->outcomes[IMPORT_NEWER], import->failures,
        import->verify && !import->failures ? "; every row verified" : "");
    return 0;
}

int command_import(const char *from, const char *to, bool verify)
{
    struct import import = { .to = to,
                             .verify = verify,
                             .on_terminal = isatty(STDERR_FILENO),
                             .progress_shown = usec_of_clock(CLOCK_MONOTONIC) };
    struct error err;
    const int result = run(&import, from, &err);
    struct task *tasks = (void *)import.tasks.data;

    for (size_t i = 0; i < import.tasks.size / sizeof *tasks; i++) {
        free(tasks[i].from);
        free(tasks[i].to);
    }
    buf_free(&import.tasks);
    free(import.first_left_out);
    if (result < 0)
        return give_up(&err);
    return import.failures ? EXIT_FAILURE : EXIT_SUCCESS;
}
