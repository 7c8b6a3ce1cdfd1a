#include "fs/mount/write/sink.h"

#include <unistd.h>

#include "fs/mount/caller.h"
#include "fs/mount/mount.h"
#include "fs/mount/operations/lookup.h"
#include "store/base/cleanup.h"

int target_of_file(struct node *node, const struct virtual_file *file,
                   const char *name, struct target *out, struct error *err)
{
    const bool has_options = file->options && strchr(name, ',');
    struct query query = { 0 };

    if (!file->input)
        return error_set(err, EACCES,
                         "this file can only be read; samples go to `update`");
    if (has_options && files_query(file, name, usec_now(), &query, err) < 0)
        return error_result(err);
    if (has_options &&
        (!query.merge || strchr(name, ',') != strrchr(name, ',')))
        return error_set(err, EINVAL,
                         "the only option for writing is old=merge");
    *out = (struct target){ .file = file,
                            .node = node_retain(node),
                            .merge = query.merge };
    return 0;
}

static int target_of_rrd(fuse_req_t req, struct node *directory,
                         const char *name, mode_t mode, struct target *out,
                         struct error *err)
{
    struct mount *mount = mount_of(req);
    const size_t length = files_metric_name_length(name);
    struct target target = { .file = files_beside() };

    if (length > MAX_NAME)
        return error_set(err, ENAMETOOLONG, "the name is too long");
    memcpy(target.child, name, length);
    if (strcmp(target.child, ".") == 0 || strcmp(target.child, "..") == 0 ||
        (directory == store_root(mount->store) &&
         strcmp(target.child, CONTROL_NAME) == 0))
        return error_set(err, EPERM, "a metric cannot have this name");

    AUTO(node_releasep)
    struct node *metric = mount_child(mount, directory, target.child);

    if (metric && caller_access(req, metric, W_OK | X_OK) < 0)
        return error_set(err, EACCES, "no right to write in its directory");
    if (metric)
        return target_of_file(metric, target.file, name, out, err);
    target.child_owner =
        caller_ownership(req, directory, S_IFDIR | metric_mode_of_file(mode));
    target.node = node_retain(directory);
    *out = target;
    return 0;
}

int target_of_name(fuse_req_t req, const struct inode *directory,
                   const char *name, mode_t mode, struct target *out,
                   struct error *err)
{
    struct mount *mount = mount_of(req);
    AUTO(found_file_free)
    struct found_file found = lookup_file(mount, directory, name);
    const struct virtual_file *file = files_find(name, false);

    if (directory->kind == INODE_CONTROL)
        return error_set(err, EPERM, "no file can be made in " CONTROL_NAME);
    if (found.file == files_beside() ||
        (!file && files_metric_name_length(name)))
        return target_of_rrd(req, directory->node, name, mode, out, err);
    if (!file || !file->input)
        return error_set(err, EPERM,
                         "no file of this name can be written: samples go to "
                         "`update`, and documents to definition.yaml, "
                         "dump.xml, archive.rrd or data.csv");
    if (!found.file && !(file->flags & FILE_LISTED))
        return error_set(err, EPERM, "this directory is not a metric");
    return target_of_file(directory->node, file, name, out, err);
}

void target_free(struct target *target)
{
    node_release(TAKE(target->node));
}

static struct intake *open_intake(fuse_req_t req, const struct target *target)
{
    struct service *service = mount_of(req)->service;
    const struct fuse_ctx *context = fuse_req_ctx(req);
    const struct credentials user = { .uid = context->uid,
                                      .gid = context->gid };

    /* The kernel has checked the rights, so spare each `echo` the groups. */
    if (target->file->kind == INTAKE_METRIC)
        return intake_open(service, INTAKE_METRIC, target->node, &user);

    AUTO_FREE struct credentials *who = caller_credentials(req);

    return who ? intake_open(service, (enum intake_kind)target->file->kind,
                             NULL, who)
               : NULL;
}

static struct document *open_document(fuse_req_t req,
                                      const struct target *target)
{
    const struct document_target aim = {
        .kind = (enum document_kind)target->file->kind,
        .node = target->node,
        .child = target->child[0] ? target->child : NULL,
        .child_owner = target->child_owner,
        .merge = target->merge,
        .uid = fuse_req_ctx(req)->uid,
    };

    return document_open(mount_of(req)->service, &aim);
}

int sink_open(fuse_req_t req, const struct target *target, struct sink *out,
              struct error *err)
{
    if (lookup_is_in_trash(mount_of(req), target->node))
        return error_set(err, EROFS,
                         "nothing in the trash can be changed: `mv` it out");
    *out = (struct sink){ 0 };
    if (target->file->input == INPUT_SAMPLES)
        out->intake = open_intake(req, target);
    else
        out->document = open_document(req, target);
    return out->intake || out->document ? 0 : error_no_memory(err);
}

int sink_write(struct sink *sink, const char *data, size_t size)
{
    return sink->intake ? intake_write(sink->intake, data, size)
                        : document_write(sink->document, data, size);
}

int sink_judge(struct sink *sink)
{
    return sink->intake ? intake_judge(sink->intake)
                        : document_judge(sink->document);
}

int sink_finish(struct sink *sink)
{
    return sink->intake ? intake_finish(sink->intake)
                        : document_apply(sink->document);
}

void sink_close(struct sink *sink)
{
    if (sink->intake)
        intake_close(TAKE(sink->intake));
    if (sink->document)
        document_close(TAKE(sink->document));
}
