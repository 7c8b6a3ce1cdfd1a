#include "fs/mount/handle.h"

void handle_init(struct mount *mount, struct handle *handle,
                 const struct handle_type *type, struct inode *inode,
                 struct fuse_file_info *info)
{
    handle->type = type;
    handle->inode = inode;
    handle->owes = false;
    inode->holds++;
    TAILQ_INSERT_TAIL(&mount->handles.all, handle, link);
    info->fh = (uintptr_t)handle;
    info->noflush = !type->flush;
}

void handle_close(struct mount *mount, struct handle *handle)
{
    struct inode *inode = handle->inode;

    TAILQ_REMOVE(&mount->handles.all, handle, link);
    if (handle->type->close)
        handle->type->close(handle, mount);
    else
        free(handle);
    inode_release(mount, inode);
}

bool handles_owe(const struct handles *handles)
{
    const struct handle *handle;

    TAILQ_FOREACH(handle, &handles->all, link)
    if (handle->owes)
        return true;
    return false;
}

void handles_close_all(struct mount *mount, bool unmounted)
{
    while (!TAILQ_EMPTY(&mount->handles.all)) {
        struct handle *handle = TAILQ_FIRST(&mount->handles.all);

        if (unmounted && handle->owes)
            handle->type->orphan(handle);
        handle_close(mount, handle);
    }
}
