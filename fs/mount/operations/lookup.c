/* A name means the first of these that exists: a scratch file, a subdirectory,
 * one of the directory's own files, NAME.rrd. Looking never creates. */
#include "fs/mount/operations/lookup.h"

#include "fs/mount/mount.h"
#include "fs/mount/operations/operations.h"
#include "fs/mount/reply.h"
#include "store/base/cleanup.h"

bool lookup_is_in_trash(const struct mount *mount, const struct node *node)
{
    return node == store_trash(mount->store) ||
           mount_stat(mount, node).in_trash;
}

bool lookup_is_within(const struct mount *mount, const struct node *node,
                      const struct node *top)
{
    if (node == top)
        return true;

    AUTO(node_releasep) struct node *parent = store_parent(mount->store, node);

    return parent && lookup_is_within(mount, parent, top);
}

static bool exists(const struct mount *mount, const struct node *directory,
                   const struct virtual_file *file)
{
    if (file->place != IN_METRIC || mount_stat(mount, directory).is_metric)
        return true;
    return file->source == FROM_REFUSALS &&
           refusals_stat(mount->service, directory).generation != 0;
}

/* The subdirectory NAME, if `name` is NAME.rrd. */
static struct node *named_by_rrd(const struct mount *mount,
                                 const struct node *directory, const char *name)
{
    const size_t length = files_metric_name_length(name);

    return length ? store_child(mount->store, directory, name, length) : NULL;
}

struct found_file lookup_file(const struct mount *mount,
                              const struct inode *directory, const char *name)
{
    const bool in_control = directory->kind == INODE_CONTROL;
    const struct virtual_file *file = files_find(name, in_control);

    if (file && exists(mount, directory->node, file))
        return (struct found_file){ file, node_retain(directory->node) };

    AUTO(node_releasep)
    struct node *metric =
        in_control ? NULL : named_by_rrd(mount, directory->node, name);

    if (metric && mount_stat(mount, metric).is_metric)
        return (struct found_file){ files_beside(), TAKE(metric) };
    return (struct found_file){ 0 };
}

bool lookup_must_wait(const struct mount *mount, const struct inode *directory,
                      const char *name)
{
    const struct order *order = &mount->order;
    const struct node *node = directory->node;

    if (LIST_EMPTY(&order->barriers))
        return false;
    if (directory->kind == INODE_CONTROL || node == store_trash(mount->store))
        return barrier_beneath(mount, store_root(mount->store));

    AUTO(node_releasep) struct node *child = mount_child(mount, node, name);

    if (child)
        return barrier_at_child(order, node, name);

    const struct virtual_file *file = files_find(name, false);

    if (file && file->source == FROM_TREE)
        return barrier_beneath(mount, node);

    AUTO(node_releasep) struct node *metric = named_by_rrd(mount, node, name);

    return barrier_at(order, node) || (metric && barrier_at(order, metric));
}

static void reply_directory(fuse_req_t req, struct node *node)
{
    const struct inode_key key = inode_directory_key(node);
    struct inode *inode = inode_get(mount_of(req), &key);

    if (inode)
        inode->naming = NAME_TRUE;
    reply_entry(req, inode);
}

static void reply_file(fuse_req_t req, struct found_file found,
                       const char *name)
{
    struct mount *mount = mount_of(req);
    const enum intent intent = retry_intent(req, found.node, found.file);

    if (found.file->place == BESIDE_METRIC)
        name = found.file->name;
    if (!found.file->render) {
        const struct inode_key key = { INODE_STREAM, found.node, found.file,
                                       NULL, 0 };

        reply_entry(req, inode_get(mount, &key));
    } else if (intent != INTENT_READ) {
        struct inode *inode =
            private_inode_new(mount, found.node, found.file, name);

        if (inode)
            private_inode_of(inode)->stands_in = intent == INTENT_UNLINK;
        reply_entry(req, inode);
    } else {
        struct rendering *rendering =
            cache_get(req, found.node, found.file, name);

        if (rendering) {
            retry_reserve(req, rendering);
            reply_entry(req, &rendering->inode);
        }
    }
}

/* A reference, or NULL. */
static struct node *subdirectory(const struct mount *mount,
                                 const struct inode *directory,
                                 const char *name)
{
    if (directory->kind != INODE_CONTROL)
        return mount_child(mount, directory->node, name);
    return strcmp(name, TRASH_NAME) == 0
               ? node_retain(store_trash(mount->store))
               : NULL;
}

/* .rrdfs or a scratch file, or NULL. */
static struct inode *standing_inode(const struct mount *mount,
                                    const struct inode *directory,
                                    const char *name)
{
    if (directory == mount->inodes.root && strcmp(name, CONTROL_NAME) == 0)
        return mount->inodes.control;

    struct scratch *scratch = scratch_find(mount, directory, name);

    return scratch ? &scratch->inode : NULL;
}

void on_lookup(fuse_req_t req, fuse_ino_t parent, const char *name)
{
    struct mount *mount = mount_of(req);
    const struct inode *directory = inode_of(mount, parent);
    struct inode *inode = standing_inode(mount, directory, name);

    if (inode) {
        inode->holds++;
        reply_entry(req, inode);
        return;
    }
    if (lookup_must_wait(mount, directory, name)) {
        request_park(mount, req);
        return;
    }

    AUTO(node_releasep)
    struct node *child = subdirectory(mount, directory, name);

    if (child) {
        reply_directory(req, child);
        return;
    }

    AUTO(found_file_free)
    struct found_file found = lookup_file(mount, directory, name);

    if (found.file)
        reply_file(req, found, name);
    else
        fuse_reply_err(req, strlen(name) > MAX_NAME ? ENAMETOOLONG : ENOENT);
}

void on_forget(fuse_req_t req, fuse_ino_t number, uint64_t lookups)
{
    struct mount *mount = mount_of(req);

    inode_forget(mount, inode_of(mount, number), lookups);
    fuse_reply_none(req);
}

static void reply_for_stand_in(fuse_req_t req, const struct inode *private)
{
    struct mount *mount = mount_of(req);
    struct rendering *rendering =
        cache_get(req, private->node, private->file, private->name);
    struct stat attributes;

    if (!rendering)
        return;
    inode_attributes(mount, &rendering->inode, &attributes);
    fuse_reply_attr(req, &attributes, 0);
    inode_release(mount, &rendering->inode);
}

void on_getattr(fuse_req_t req, fuse_ino_t number, struct fuse_file_info *info)
{
    struct inode *inode = inode_of(mount_of(req), number);

    (void)info;
    if (inode->naming != NAME_TRUE) {
        if (inode->naming == NAME_CORRECTED)
            inode->naming = NAME_TRUE;
        fuse_reply_err(req, ESTALE);
    } else if (inode->kind == INODE_PRIVATE &&
               private_inode_of(inode)->stands_in) {
        reply_for_stand_in(req, inode);
    } else {
        reply_attributes(req, inode);
    }
}
