#include "fs/mount/read/reader.h"

#include "fs/mount/barrier.h"
#include "fs/mount/parking.h"
#include "fs/mount/read/cache.h"
#include "fs/mount/reply.h"
#include "fs/mount/share.h"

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

/* A rendering counts once, against one of the handles that have it open. */
static void count(struct mount *mount, struct handle *handle)
{
    handle_hold(mount, handle, OPEN_RENDERINGS, 1);
    handle_hold(mount, handle, RENDERING_BYTES,
                rendering_of(handle->inode)->size);
    rendering_of(handle->inode)->counted = handle;
}

static void close_rendering(struct handle *handle, struct mount *mount)
{
    struct rendering *rendering = rendering_of(handle->inode);

    rendering->readers--;
    if (rendering->counted == handle && rendering->readers > 0) {
        struct handle *heir = TAILQ_FIRST(&mount->handles.all);

        while (heir->inode != handle->inode)
            heir = TAILQ_NEXT(heir, link);
        count(mount, heir);
    }
    free(handle);
}

/* A few may be of any size, and small ones of any number. */
static int check_share(fuse_req_t req, struct error *err)
{
    const uint32_t uid = fuse_req_ctx(req)->uid;

    return share_check(mount_of(req), uid, RENDERING_BYTES, NULL, err) < 0 &&
                   share_check(mount_of(req), uid, OPEN_RENDERINGS, NULL,
                               &(struct error){ 0 }) < 0
               ? error_result(err)
               : 0;
}

int reader_open(fuse_req_t req, struct inode *inode,
                struct fuse_file_info *info, struct error *err)
{
    static const struct handle_type of_rendering = {
        .read = read_rendering,
        .sync = sync_reader,
        .close = close_rendering,
    };
    static const struct handle_type of_stream = { .sync = sync_reader };
    const bool rendered = inode->kind == INODE_RENDERING;

    /* `errors` must open, to say why others do not. */
    if (rendered && rendering_of(inode)->readers == 0 &&
        !(inode->file->flags & FILE_QUICK) && check_share(req, err) < 0)
        return error_result(err);

    struct handle *handle = malloc(sizeof *handle);

    if (!handle)
        return error_no_memory(err);
    handle_init(req, handle, rendered ? &of_rendering : &of_stream, inode,
                info);
    if (rendered && rendering_of(inode)->readers++ == 0)
        count(mount_of(req), handle);
    info->keep_cache = rendered;
    info->direct_io = !rendered;
    return 0;
}
