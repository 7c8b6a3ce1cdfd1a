#include "fs/mount/handle.h"

void handle_init(fuse_req_t req, struct handle *handle,
                 const struct handle_type *type, struct inode *inode,
                 struct fuse_file_info *info)
{
    *handle = (struct handle){ type, inode, .uid = fuse_req_ctx(req)->uid };
    inode->holds++;
    TAILQ_INSERT_TAIL(&mount_of(req)->handles.all, handle, link);
    info->fh = (uintptr_t)handle;
    info->noflush = !type->flush;
}

void handle_hold(struct mount *mount, struct handle *handle,
                 enum resource resource, uint64_t amount)
{
    mount->handles.held[resource] += amount - handle->held[resource];
    handle->held[resource] = amount;
}

void handle_close(struct mount *mount, struct handle *handle)
{
    struct inode *inode = handle->inode;

    TAILQ_REMOVE(&mount->handles.all, handle, link);
    for (enum resource each = 0; each < RESOURCES; each++)
        handle_hold(mount, handle, each, 0);
    if (handle->type->close)
        handle->type->close(handle, mount);
    else
        free(handle);
    inode_release(mount, inode);
}

void handles_close_all(struct mount *mount, bool unmounted)
{
    while (!TAILQ_EMPTY(&mount->handles.all)) {
        struct handle *handle = TAILQ_FIRST(&mount->handles.all);

        if (unmounted && handle->type->orphan)
            handle->type->orphan(handle);
        handle_close(mount, handle);
    }
}
