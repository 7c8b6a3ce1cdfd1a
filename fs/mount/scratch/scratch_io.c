/* Reading and writing an ordinary file. */
#include <fcntl.h>
#include <sys/param.h>
#include <unistd.h>

#include "fs/mount/scratch/scratch.h"
#include "fs/mount/share.h"
#include "store/base/cleanup.h"

#define MAX_SCRATCH_BYTES (4 * GIB) /* of all of them together */

static int check_room(const struct mount *mount, const struct scratch *scratch,
                      uint64_t size)
{
    const struct ordinary_label *label = &scratch->file.label;
    struct error err;

    if (size <= label->size)
        return 0;
    if (label->is_scratch &&
        mount->scratches.bytes + (size - label->size) > MAX_SCRATCH_BYTES)
        return -EFBIG;
    return store_may_grow(mount->store, size - label->size, &err);
}

static void set_size(struct mount *mount, struct scratch *scratch,
                     uint64_t size)
{
    struct ordinary_label *label = &scratch->file.label;

    if (label->is_scratch)
        mount->scratches.bytes += size - label->size;
    label->size = size;
    label->modified = usec_now();
}

int scratch_resize(struct mount *mount, struct scratch *scratch, uint64_t size)
{
    const int room = check_room(mount, scratch, size);
    struct error err;

    if (room < 0)
        return room;
    if (scratch_pin(mount, scratch, &err) < 0)
        return error_result(&err);

    const int result =
        ftruncate(scratch->fd, (off_t)(ORDINARY_CONTENT_AT + size)) < 0 ? -errno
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
        pread(scratch->fd, data, size, (off_t)(ORDINARY_CONTENT_AT + offset));

    return got < 0 ? -errno : got;
}

struct reading {
    struct job job;
    fuse_req_t req; /* until its reply, the kernel keeps the file open */
    const struct scratch *scratch;
    uint64_t offset;
    ssize_t size; /* asked for, and then got */
    char data[];
};

static void read_aside(struct job *job)
{
    struct reading *reading = CONTAINER_OF(job, struct reading, job);

    reading->size = scratch_read(reading->scratch, reading->data,
                                 (size_t)reading->size, reading->offset);
}

static void was_read(struct job *job)
{
    AUTO_FREE struct reading *reading = CONTAINER_OF(job, struct reading, job);

    if (reading->size < 0)
        fuse_reply_err(reading->req, (int)-reading->size);
    else
        fuse_reply_buf(reading->req, reading->data, (size_t)reading->size);
}

/* The kernel asks only for what it has not kept, which may be on the disk. */
static void read_scratch(struct handle *handle, fuse_req_t req, size_t size,
                         uint64_t offset, bool may_block)
{
    struct reading *reading = malloc(sizeof *reading + size);

    (void)may_block;
    if (!reading) {
        fuse_reply_err(req, ENOMEM);
        return;
    }
    *reading = (struct reading){
        { .owner = mount_of(req), .run = read_aside, .finish = was_read },
        req,
        scratch_of(handle->inode),
        offset,
        (ssize_t)size
    };
    pool_add(&mount_of(req)->renderers, &reading->job);
}

static void write_scratch(struct handle *handle, fuse_req_t req,
                          const char *data, size_t size, uint64_t offset)
{
    struct mount *mount = mount_of(req);
    struct scratch *scratch = scratch_of(handle->inode);

    /* Renamed onto a virtual file, it is only a copy of what took effect. */
    const int refusal =
        scratch->delivered ? -EROFS : check_room(mount, scratch, offset + size);

    if (refusal < 0) {
        fuse_reply_err(req, -refusal);
        return;
    }

    const ssize_t put =
        pwrite(scratch->fd, data, size, (off_t)(ORDINARY_CONTENT_AT + offset));

    if (put < 0) {
        fuse_reply_err(req, errno);
        return;
    }

    const uint64_t end = offset + (uint64_t)put;

    set_size(mount, scratch, MAX(end, scratch->file.label.size));
    fuse_reply_write(req, (size_t)put);
}

static void sync_scratch(struct handle *handle, fuse_req_t req)
{
    scratch_sync_file(req, scratch_of(handle->inode));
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
        return error_system(err, -result, "empty the file");
    if (!handle)
        return error_no_memory(err);
    if (share_check(mount, fuse_req_ctx(req)->uid, OPEN_ORDINARY, NULL, err) <
            0 ||
        scratch_pin(mount, scratch, err) < 0)
        return error_result(err);
    handle_init(req, handle, &type, &scratch->inode, info);
    handle_hold(mount, TAKE(handle), OPEN_ORDINARY, 1);
    info->keep_cache = true;
    return 0;
}
