/* Reading and writing a scratch file, as any ordinary file. */
#include <fcntl.h>
#include <unistd.h>

#include "fs/mount/scratch/scratch.h"
#include "fs/mount/scratch/scratch_disk.h"
#include "store/base/cleanup.h"

#define MAX_SCRATCH_BYTES (4 * GIB) /* of all of them together */

struct scratch_sync {
    struct job job;
    fuse_req_t req;
    int fd, result;
};

static bool has_room(const struct mount *mount, const struct scratch *scratch,
                     uint64_t size)
{
    return size <= scratch->size ||
           mount->scratches.bytes + (size - scratch->size) <= MAX_SCRATCH_BYTES;
}

static void set_size(struct mount *mount, struct scratch *scratch,
                     uint64_t size)
{
    mount->scratches.bytes += size - scratch->size;
    scratch->size = size;
    scratch->modified = usec_now();
}

int scratch_resize(struct mount *mount, struct scratch *scratch, uint64_t size)
{
    struct error err;

    if (!has_room(mount, scratch, size))
        return -EFBIG;
    if (scratch_pin(mount, scratch, &err) < 0)
        return error_result(&err);

    const int result =
        ftruncate(scratch->fd, (off_t)(SCRATCH_CONTENT_AT + size)) < 0 ? -errno
                                                                       : 0;

    if (result == 0)
        set_size(mount, scratch, size);
    scratch_unpin(mount, scratch);
    return result;
}

ssize_t scratch_read(const struct scratch *scratch, void *data, size_t size,
                     uint64_t offset)
{
    const ssize_t got =
        pread(scratch->fd, data, size, (off_t)(SCRATCH_CONTENT_AT + offset));

    return got < 0 ? -errno : got;
}

static void read_scratch(struct handle *handle, fuse_req_t req, size_t size,
                         uint64_t offset, bool may_block)
{
    AUTO_FREE char *data = malloc(size);
    const ssize_t got =
        data ? scratch_read(scratch_of(handle->inode), data, size, offset)
             : -ENOMEM;

    (void)may_block;
    if (got < 0)
        fuse_reply_err(req, (int)-got);
    else
        fuse_reply_buf(req, data, (size_t)got);
}

static void write_scratch(struct handle *handle, fuse_req_t req,
                          const char *data, size_t size, uint64_t offset)
{
    struct mount *mount = mount_of(req);
    struct scratch *scratch = scratch_of(handle->inode);

    /* Renamed onto a virtual file, it is only a copy of what took effect. */
    if (scratch->delivered) {
        fuse_reply_err(req, EROFS);
        return;
    }
    if (!has_room(mount, scratch, offset + size)) {
        fuse_reply_err(req, EFBIG);
        return;
    }

    const ssize_t put =
        pwrite(scratch->fd, data, size, (off_t)(SCRATCH_CONTENT_AT + offset));

    if (put < 0) {
        fuse_reply_err(req, errno);
        return;
    }

    const uint64_t end = offset + (uint64_t)put;

    set_size(mount, scratch, end > scratch->size ? end : scratch->size);
    fuse_reply_write(req, (size_t)put);
}

static void sync_file(struct job *job)
{
    struct scratch_sync *sync = CONTAINER_OF(job, struct scratch_sync, job);

    sync->result = fsync(sync->fd) < 0 ? errno : 0;
}

static void synced(struct job *job)
{
    AUTO_FREE struct scratch_sync *sync =
        CONTAINER_OF(job, struct scratch_sync, job);

    fuse_reply_err(sync->req, sync->result);
}

static void sync_scratch(struct handle *handle, fuse_req_t req)
{
    struct mount *mount = mount_of(req);
    struct scratch_sync *sync = malloc(sizeof *sync);

    if (!sync) {
        fuse_reply_err(req, ENOMEM);
        return;
    }
    *sync = (struct scratch_sync){
        .job = { .owner = mount, .run = sync_file, .finish = synced },
        .req = req,
        .fd = scratch_of(handle->inode)->fd,
    };
    pool_add(&mount->writers, &sync->job);
}

static void close_scratch(struct handle *handle, struct mount *mount)
{
    scratch_unpin(mount, scratch_of(handle->inode));
    free(handle);
}

int scratch_open(fuse_req_t req, struct scratch *scratch,
                 struct fuse_file_info *info, struct error *err)
{
    static const struct handle_type type = {
        .read = read_scratch,
        .write = write_scratch,
        .sync = sync_scratch,
        .lasts = true,
        .close = close_scratch,
    };
    struct mount *mount = mount_of(req);
    AUTO_FREE struct handle *handle = malloc(sizeof *handle);
    const int result = info->flags & O_TRUNC && !mount->handles.reopening
                           ? scratch_resize(mount, scratch, 0)
                           : 0;

    if (result < 0)
        return error_system(err, -result, "empty a scratch file");
    if (!handle)
        return error_no_memory(err);
    if (scratch_pin(mount, scratch, err) < 0)
        return error_result(err);
    handle_init(req, TAKE(handle), &type, &scratch->inode, info);
    return 0;
}
