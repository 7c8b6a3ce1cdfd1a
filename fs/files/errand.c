#include "fs/files/errand.h"

#include "fs/alerts/alert.h"
#include "fs/core/paths.h"
#include "fs/core/resolve.h"
#include "fs/files/ordinary.h"
#include "store/history/rewrite.h"

/* Gives the path of another store, to free(). */
static int resolve_other(const struct service *service, const char *path,
                         char **out, struct error *err)
{
    if (path[0] != '/' || strchr(path, '\n'))
        return error_set(err, EINVAL,
                         "write one line: the absolute path of the copy");
    if (resolve_path(path, service->mount_path, out, err) == -EXDEV)
        err->code = EINVAL;
    if (!*out)
        return error_result(err);
    if (resolve_is_within(*out, service->store_path))
        return error_set(err, EINVAL, "%s is inside the store", path);
    return 0;
}

/* ---- Backing up ---- */

/* Those that say which Influx database was the first. */
static int copy_database_files(const char *from, const char *to,
                               struct error *err)
{
    g_autoptr(GDir) listing = g_dir_open(from, 0, NULL);
    g_autoptr(GError) failure = NULL;

    for (const char *name; listing && (name = g_dir_read_name(listing));) {
        AUTO_FREE char *original = g_build_filename(from, name, NULL),
                       *copy = g_build_filename(to, name, NULL),
                       *content = NULL;
        gsize size;

        if (g_str_has_prefix(name, "database-") &&
            !(g_file_get_contents(original, &content, &size, &failure) &&
              g_file_set_contents_full(copy, content, (gssize)size,
                                       G_FILE_SET_CONTENTS_DURABLE, 0600,
                                       &failure)))
            return error_set(err, EIO, "%s", failure->message);
    }
    return 0;
}

static int back_up(const struct errand *errand, struct error *err)
{
    struct service *service = errand->service;
    AUTO_FREE char *path = NULL;
    struct io *io;

    if (resolve_other(service, errand->first, &path, err) < 0)
        return error_result(err);
    if (resolve_holds_files(path))
        return error_set(err, ENOTEMPTY,
                         "%s is not empty: name a new directory", path);
    if (io_posix_open(path, true, &io, err) < 0)
        return error_result(err);

    /* Damage to a metric must not cost the copy its other files. */
    const int result = store_backup(service->store, io, err);
    struct error later, *cause = result < 0 ? &later : err;
    const bool is_whole =
        ordinary_back_up(service, path, cause) == 0 &&
        copy_database_files(service->store_path, path, cause) == 0;

    io_posix_close(io);
    return result < 0 || !is_whole ? error_result(err) : 0;
}

/* ---- Restoring ---- */

void backup_close(struct backup *backup)
{
    store_abandon(backup->store);
    io_posix_close(backup->io);
}

int backup_open_store(const char *path, struct backup *out, struct error *err)
{
    const struct store_options options = { store_default_settings(),
                                           .read_only = true };

    if (io_posix_open_to_read(path, &out->io, err) < 0)
        return error_result(err);
    return store_open(out->io, &options, &out->store, err) < 0
               ? error_wrap(err, "%s", path)
               : 0;
}

struct homecoming {
    struct service *service;
    struct store *store, *backup;
    uint64_t batch;
    size_t left_out;
};

/* Gives a reference to what has the original's path here, made if need be. */
static int find_place(struct homecoming *self, const struct node *original,
                      struct node *parent, const char *name, struct node **out,
                      struct error *err)
{
    if ((*out = store_child(self->store, parent, name, strlen(name))))
        return 0;
    if (store_mkdir(self->store, parent, name,
                    node_stat_of(self->backup, original).owner, out, err) < 0)
        return error_result(err);
    service_name_changed(self->service, parent, NULL);
    return 0;
}

/* One that is damaged, or finds a name taken, does not keep the others out. */
static int leave_out(struct homecoming *self, struct node *node,
                     struct error *err)
{
    refusals_add(self->service,
                 &(struct refusal){ node, geteuid(), .file = "restore",
                                    .cause = err->text });
    self->left_out++;
    return err->code == EIO || err->code == EEXIST ? 0 : error_result(err);
}

static int restore_tree(struct homecoming *self, struct node *original,
                        struct node *node, struct error *err)
{
    const struct node_stat stat = node_stat_of(self->backup, original);
    struct store_entry child = { 0 };

    if (store_set_attributes(self->store, node, &stat.owner, NULL, err) < 0)
        return error_result(err);
    if ((stat.is_metric || stat.is_view) &&
        store_restore(self->store, node, self->backup, original, &self->batch,
                      err) < 0 &&
        leave_out(self, node, err) < 0)
        return error_result(err);
    if (alert_forget_receivers(self->store, node, err) < 0)
        return error_result(err);
    while (store_list(self->backup, original, child.position, &child, 1)) {
        AUTO(node_releasep) struct node *held = child.node, *place = NULL;

        if ((find_place(self, held, node, child.name, &place, err) < 0
                 ? leave_out(self, node, err)
                 : restore_tree(self, held, place, err)) < 0)
            return error_result(err);
    }
    return store_set_attributes(self->store, node, NULL, &stat.modified, err);
}

/* Goes down the path, which the backup has, in both stores. */
static int restore_path(struct homecoming *self, struct node *original,
                        struct node *node, struct span path, struct error *err)
{
    const struct span next = span_next_name(&path);

    if (next.length == 0)
        return restore_tree(self, original, node, err);

    AUTO_FREE char *name = g_strndup(next.text, next.length);
    AUTO(node_releasep)
    struct node *child = store_child(self->backup, original, name, next.length),
                *place = NULL;

    if (find_place(self, child, node, name, &place, err) < 0)
        return error_result(err);
    return restore_path(self, child, place, span_from(path, next.length), err);
}

static int restore_from(struct homecoming *self, const char *path,
                        struct error *err)
{
    AUTO(node_releasep) struct node *found = NULL;
    struct span missing = span_of(path);

    store_follow(self->backup, &missing, NULL, &found);
    if (missing.length > 0)
        return error_set(err, ENOENT, "the backup has no directory %s", path);

    const int result =
        restore_path(self, store_root(self->backup), store_root(self->store),
                     span_of(path), err);

    alerting_stir(&self->service->alerting);
    if (result < 0 || store_sync(self->store, err) < 0)
        return error_result(err);
    return self->left_out == 0
               ? 0
               : error_set(err, EIO,
                           "all is back but %zu, which .rrdfs/errors names",
                           self->left_out);
}

static int restore(const struct errand *errand, struct error *err)
{
    struct service *service = errand->service;
    AUTO_FREE char *path = NULL;
    AUTO(backup_close) struct backup backup = { 0 };
    struct store_counters counters;

    if (resolve_other(service, errand->first, &path, err) < 0 ||
        backup_open_store(path, &backup, err) < 0)
        return error_result(err);

    const int result = restore_from(
        &(struct homecoming){ service, service->store, .backup = backup.store },
        errand->second, err);

    store_counters(backup.store, &counters);
    if (counters.damage_found == 0)
        return result;
    if (result == 0)
        error_format(err, EIO, "what it still has is back");
    return error_wrap(err, "%s is damaged, or was cut off", path);
}

/* ---- Merging ---- */

static int join(void *older, struct image **image, struct error *err)
{
    return rewrite_join(image, older, err) < 0 ? error_result(err)
                                               : REWRITE_LOSSY;
}

static int merge(const struct errand *errand, struct error *err)
{
    struct service *service = errand->service;
    AUTO(node_releasep) struct node *old = NULL, *new = NULL;
    AUTO(image_freep) struct image *older = NULL;

    if (paths_find(service, errand->first, strlen(errand->first), NULL, &old,
                   err) < 0 ||
        paths_find(service, errand->second, strlen(errand->second), NULL, &new,
                   err) < 0)
        return error_result(err);
    if (old == new)
        return error_set(err, EINVAL, "the two are one metric");
    if (store_read(service->store, old, select_everything, NULL, &older, err) <
        0)
        return error_result(err);

    const int result = store_rewrite(service->store, new, join, older, err);

    /* A plain directory lacks the metric, and gets it as it is. */
    return result == -ENODATA ? store_replace(service->store, new, older, err)
                              : result;
}

int errand_run(const struct errand *errand, struct error *err)
{
    if (errand->file->kind == ERRAND_BACKUP)
        return back_up(errand, err);
    return (errand->file->kind == ERRAND_RESTORE ? restore : merge)(errand,
                                                                    err);
}
