/* `rm -r` unlinks each file of a metric and then removes its directory, while a
 * bare `rmdir` must find the metric not empty. So unlinking a virtual file only
 * notes who did it, and that process alone may then remove the metric. */
#include "fs/mount/remove.h"

#include "fs/mount/caller.h"
#include "fs/mount/lookup.h"
#include "fs/mount/mount.h"
#include "fs/mount/operations.h"
#include "fs/mount/reply.h"
#include "store/base/cleanup.h"

/* After a pause this long, a process is taken to be at another command. */
#define COMMAND_PAUSE SECONDS(10)

static struct remover *remover_of(fuse_req_t req)
{
    struct remover *removers = mount_of(req)->removals.removers;
    struct remover *chosen = removers;
    const pid_t thread = fuse_req_ctx(req)->pid;
    const usec now = mount_uptime();

    for (struct remover *each = removers; each < removers + REMOVERS; each++) {
        if (each->seen && each->thread == thread &&
            now - each->seen < COMMAND_PAUSE) {
            each->seen = now;
            return each;
        }
        if (each->seen < chosen->seen)
            chosen = each;
    }
    *chosen = (struct remover){ thread, caller_process(req), 0, now };
    return chosen;
}

/* Never 0, which is also the id of a process that the daemon cannot see. */
static pid_t mark_of(fuse_req_t req)
{
    return remover_of(req)->process + 1;
}

void on_unlink(fuse_req_t req, fuse_ino_t parent, const char *name)
{
    struct mount *mount = mount_of(req);
    struct inode *directory = inode_of(mount, parent);
    struct scratch *scratch = scratch_find(mount, directory, name);
    const struct file *file = files_find(name, false);

    if (scratch) {
        scratch_delete(mount, scratch);
    } else if (file && file->place == IN_METRIC) {
        directory->unlinker = mark_of(req);
        retry_unlinked(req, directory);
    }
    fuse_reply_err(req, 0);
}

/* More than virtual files. */
static bool holds_more(const struct mount *mount, const struct node *node)
{
    return mount_stat(mount, node).children > 0 || scratch_any_in(mount, node);
}

int remove_directory(fuse_req_t req, struct node *node, struct error *err)
{
    struct mount *mount = mount_of(req);

    if (holds_more(mount, node))
        return error_set(err, ENOTEMPTY, "the directory is not empty");
    if (store_remove(mount->store, node, &remover_of(req)->batch, err) < 0)
        return error_result(err);
    followers_end(mount, node);
    return 0;
}

static bool was_emptied_by_caller(fuse_req_t req, struct node *metric)
{
    const struct inode_key key = inode_directory_key(metric);
    const struct inode *inode = inode_find(mount_of(req), &key);

    return inode && inode->unlinker == mark_of(req);
}

void on_rmdir(fuse_req_t req, fuse_ino_t parent, const char *name)
{
    struct mount *mount = mount_of(req);
    const struct inode *directory = inode_of(mount, parent);
    AUTO(node_releasep)
    struct node *node = mount_child(mount, directory->node, name);
    struct error err;

    if (directory->kind == INODE_CONTROL ||
        (directory == mount->inodes.root && strcmp(name, CONTROL_NAME) == 0))
        fuse_reply_err(req, EPERM);
    else if (!node)
        fuse_reply_err(req, ENOENT);
    else if (order_changing(&mount->order, node))
        order_park(mount, req);
    else if (holds_more(mount, node) || (mount_stat(mount, node).is_metric &&
                                         !was_emptied_by_caller(req, node)))
        fuse_reply_err(req, ENOTEMPTY);
    else if (remove_directory(req, node, &err) == 0)
        reply_settled(req, REPLY_DONE, NULL);
    else
        reply_refusal(req, directory->node, name, &err);
}
