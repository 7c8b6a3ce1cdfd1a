/* The requests on an open file, which its handle answers. */
#include <fcntl.h>
#include <linux/fuse.h>
#include <poll.h>

#include "fs/mount/handle.h"
#include "fs/mount/operations/operations.h"

void on_read(fuse_req_t req, fuse_ino_t number, size_t size, off_t offset,
             struct fuse_file_info *info)
{
    struct handle *handle = handle_of(mount_of(req), info);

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
    struct handle *handle = handle_of(mount_of(req), info);

    (void)number;
    if (handle->type->write)
        handle->type->write(handle, req, data, size, (uint64_t)offset);
    else
        fuse_reply_err(req, EBADF);
}

void on_flush(fuse_req_t req, fuse_ino_t number, struct fuse_file_info *info)
{
    struct handle *handle = handle_of(mount_of(req), info);

    (void)number;
    if (handle->type->flush)
        handle->type->flush(handle, req);
    else
        fuse_reply_err(req, 0);
}

void on_fsync(fuse_req_t req, fuse_ino_t number, int data_only,
              struct fuse_file_info *info)
{
    struct handle *handle = handle_of(mount_of(req), info);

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
    struct handle *handle = handle_of(mount_of(req), info);

    (void)number;
    if (handle->type->poll) {
        if (poller) /* libfuse does not tell its name */
            handle->note->poller =
                ((const struct fuse_poll_in *)(mount_of(req)->device.current +
                                               1))
                    ->kh;
        handle->type->poll(handle, req, poller);
        return;
    }
    if (poller)
        fuse_pollhandle_destroy(poller);
    fuse_reply_poll(req, POLLIN | POLLOUT | POLLRDNORM | POLLWRNORM);
}

void on_release(fuse_req_t req, fuse_ino_t number, struct fuse_file_info *info)
{
    struct handle *handle = handle_of(mount_of(req), info);

    (void)number;
    if (handle->type->release) {
        handle->type->release(handle, req);
        return;
    }
    handle_close(mount_of(req), handle);
    fuse_reply_err(req, 0);
}
