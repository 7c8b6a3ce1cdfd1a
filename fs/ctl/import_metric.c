#include "fs/ctl/import_metric.h"

#include <fcntl.h>
#include <unistd.h>

#include "fs/ctl/files.h"
#include "fs/ctl/verify.h"
#include "fs/formats/imported.h"
#include "store/base/cleanup.h"

int import_mkdir(const char *path, struct error *err)
{
    struct stat status;

    if (mkdir(path, 0700) == 0)
        return 1;

    const int cause = errno;
    if (cause == EEXIST && stat(path, &status) == 0 && S_ISDIR(status.st_mode))
        return 0;
    return error_system(err, cause, "cannot make the directory %s", path);
}

int import_ownership(const char *path, const struct stat *status,
                     struct error *err)
{
    if (chown(path, status->st_uid, status->st_gid) < 0 && geteuid() == 0)
        return error_system(err, errno, "cannot set the owner of %s", path);
    if (chmod(path, status->st_mode & 07777) < 0)
        return error_system(err, errno, "cannot set the mode of %s", path);
    return 0;
}

static int write_piece(void *descriptor, const char *data, size_t size,
                       struct error *err)
{
    return file_write_all(*(int *)descriptor, data, size, err);
}

/* The fsync is what reports on the document's taking effect. */
static int send_file(const char *from, const char *directory, const char *name,
                     struct error *err)
{
    AUTO_FREE char *path = path_join(directory, name);

    if (!path)
        return error_no_memory(err);

    AUTO(close_descriptor)
    int file = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (file < 0)
        return error_system(err, errno, "cannot write %s", path);
    if (file_stream(from, write_piece, &file, err) < 0)
        return error_from_mount(directory, name, err);
    if (fsync(file) < 0) {
        error_format_system(err, errno, "the mount refused it");
        return error_from_mount(directory, name, err);
    }
    return 0;
}

/* The definition goes first: were the import stopped after the archive, the
 * next run would take the metric for finished. */
static int send_metric(const struct original *original, const char *to,
                       struct error *err)
{
    if (original->definition_path &&
        send_file(original->definition_path, to, "definition.yaml", err) < 0)
        return error_result(err);
    return send_file(original->path, to,
                     original->is_dump ? "dump.xml" : "archive.rrd", err);
}

static int load_copy(const char *directory, struct original *copy,
                     struct error *err)
{
    AUTO_FREE char *archive = path_join(directory, "archive.rrd");
    AUTO_FREE char *definition = path_join(directory, "definition.yaml");

    if (!archive || !definition)
        return error_no_memory(err);
    *copy = (struct original){ .path = archive, .definition_path = definition };

    const int result = original_load(copy, err);
    copy->path = copy->definition_path = NULL;
    return result < 0 ? error_wrap(err, "%s", archive) : 0;
}

static int decide(const struct original *original, const char *to,
                  struct error *err)
{
    AUTO(original_unload) struct original copy = { 0 };

    if (!file_exists(to, "definition.yaml"))
        return IMPORT_DONE;
    if (load_copy(to, &copy, err) < 0) /* a damaged metric gives way */
        return err->code == EIO ? IMPORT_DONE : error_result(err);
    /* A definition's `start` is no update. */
    if (copy.last_written < original->last_written ||
        (!imported_has_history(copy.image) &&
         imported_has_history(original->image)))
        return IMPORT_DONE;
    return usec_seconds(copy.last_written) >
                   usec_seconds(original->image->state->last_update)
               ? IMPORT_NEWER
               : IMPORT_PRESENT;
}

static int check_copy(const struct original *original, const char *to,
                      struct error *err)
{
    AUTO(original_unload) struct original copy = { 0 };

    if (load_copy(to, &copy, err) < 0)
        return error_result(err);
    return verify_copy(original, &copy, err);
}

int import_metric(struct original *original, const char *to, bool verify,
                  struct error *err)
{
    if (original_load(original, err) < 0)
        return error_result(err);

    const int made = import_mkdir(to, err);
    if (made < 0)
        return made;

    const int outcome = made ? IMPORT_DONE : decide(original, to, err);
    if (outcome < 0 ||
        (outcome == IMPORT_DONE && send_metric(original, to, err) < 0)) {
        if (made)
            rmdir(to);
        return error_result(err);
    }
    if ((outcome != IMPORT_NEWER &&
         import_ownership(to, &original->status, err) < 0) ||
        (verify && check_copy(original, to, err) < 0))
        return error_result(err);
    return outcome;
}

static int decide_on_view(const char *from, const char *to, struct error *err)
{
    AUTO(buf_free) struct buf ours = { 0 }, theirs = { 0 };
    struct stat original, copy;

    if (stat(to, &copy) < 0 || stat(from, &original) < 0)
        return IMPORT_DONE;
    if (file_read(from, &ours, err) < 0 || file_read(to, &theirs, err) < 0)
        return error_result(err);
    if (strcmp(buf_string(&ours), buf_string(&theirs)) == 0)
        return IMPORT_PRESENT;
    return copy.st_mtime > original.st_mtime ? IMPORT_NEWER : IMPORT_DONE;
}

int import_view(const char *from, const struct stat *status, const char *to,
                struct error *err)
{
    AUTO_FREE char *original = path_join(from, "view.sql");
    AUTO_FREE char *copy = path_join(to, "view.sql");

    if (!original || !copy)
        return error_no_memory(err);

    const int outcome = decide_on_view(original, copy, err);
    if (outcome < 0 || outcome == IMPORT_NEWER)
        return outcome;
    if (import_mkdir(to, err) < 0 ||
        (outcome == IMPORT_DONE &&
         send_file(original, to, "view.sql", err) < 0) ||
        import_ownership(to, status, err) < 0)
        return error_result(err);
    return outcome;
}
