#include "fs/mount/handle.h"

#include <fcntl.h>
#include <poll.h>

#include "fs/mount/mount.h"
#include "fs/mount/operations/operations.h"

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
    handle->type->close(handle, mount);
    if (inode->kind == INODE_PRIVATE)
        private_inode_hand_down(mount, private_inode_of(inode));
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

void on_read(fuse_req_t req, fuse_ino_t number, size_t size, off_t offset,
             struct fuse_file_info *info)
{
    struct handle *handle = handle_of(info);

    (void)number;
    if (handle->type->read)
        handle->type->read(handle, req, size, (uint64_t)offset,
                           !(info->flags & O_NONBLOCK));
    else
        fuse_reply_buf(req, NULL, 0);
}

void on_write(fuse_req_t req, fuse_ino_t number, const char *data, size_t size,
              off_t offset, struct fuse_file_info *info)
{
    struct handle *handle = handle_of(info);

    (void)number;
    if (handle->type->write)
        handle->type->write(handle, req, data, size, (uint64_t)offset);
    else
        fuse_reply_err(req, EBADF);
}

void on_flush(fuse_req_t req, fuse_ino_t number, struct fuse_file_info *info)
{
    struct handle *handle = handle_of(info);

    (void)number;
    if (handle->type->flush)
        handle->type->flush(handle, req);
    else
        fuse_reply_err(req, 0);
}

void on_fsync(fuse_req_t req, fuse_ino_t number, int data_only,
              struct fuse_file_info *info)
{
    struct handle *handle = handle_of(info);

    (void)number;
    (void)data_only;
    if (handle->type->sync)
        handle->type->sync(handle, req);
    else
        fuse_reply_err(req, 0);
}

void on_poll(fuse_req_t req, fuse_ino_t number, struct fuse_file_info *info,
             struct fuse_pollhandle *poller)
{
    struct handle *handle = handle_of(info);

    (void)number;
    if (handle->type->poll) {
        handle->type->poll(handle, req, poller);
        return;
    }
    if (poller)
        fuse_pollhandle_destroy(poller);
    fuse_reply_poll(req, POLLIN | POLLOUT | POLLRDNORM | POLLWRNORM);
}

void on_release(fuse_req_t req, fuse_ino_t number, struct fuse_file_info *info)
{
    struct handle *handle = handle_of(info);

    (void)number;
    if (handle->type->release) {
        handle->type->release(handle, req);
        return;
    }
    handle_close(mount_of(req), handle);
    fuse_reply_err(req, 0);
}
