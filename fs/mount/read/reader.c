#include "fs/mount/read/reader.h"

#include "fs/mount/barrier.h"
#include "fs/mount/parking.h"
#include "fs/mount/read/cache.h"
#include "fs/mount/reply.h"

static void read_rendering(struct handle *handle, fuse_req_t req, size_t size,
                           uint64_t offset, bool may_block)
{
    const struct rendering *rendering = rendering_of(handle->inode);
    const uint64_t left =
        offset < rendering->size ? rendering->size - offset : 0;

    (void)may_block;
    fuse_reply_buf(req, left ? rendering->data + offset : NULL,
                   left < size ? (size_t)left : size);
}

/* `sync m/update` opens the file for reading. */
static void sync_reader(struct handle *handle, fuse_req_t req)
{
    struct mount *mount = mount_of(req);

    if (barrier_beneath(mount, handle->inode->node))
        request_park(req);
    else
        reply_synced(req);
}

int reader_open(struct mount *mount, struct inode *inode,
                struct fuse_file_info *info, struct error *err)
{
    static const struct handle_type of_rendering = {
        .read = read_rendering,
        .sync = sync_reader,

    };
    static const struct handle_type of_stream = {
        .sync = sync_reader,

    };
    const bool rendered = inode->kind == INODE_RENDERING;
    struct handle *handle = malloc(sizeof *handle);

    if (!handle)
        return error_no_memory(err);
    handle_init(mount, handle, rendered ? &of_rendering : &of_stream, inode,
                info);
    info->keep_cache = rendered;
    info->direct_io = !rendered;
    return 0;
}
