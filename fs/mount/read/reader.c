#include "fs/mount/read/reader.h"

#include <fcntl.h>

#include "fs/mount/barrier.h"
#include "fs/mount/parking.h"
#include "fs/mount/read/cache.h"
#include "fs/mount/reply.h"
#include "fs/mount/share.h"

/* The bytes of an open rendering are copied for a successor: at once if that is
 * cheap, and otherwise only before a restart. After a crash, the reader of a
 * larger one gets ESTALE. */
#define CHEAP_BYTES (4 * KIB)

struct reader_note {
    struct attachment attachment;
    uint64_t size;
    char data[];
};

static void reply_part(fuse_req_t req, const char *data, uint64_t whole,
                       size_t size, uint64_t offset)
{
    const uint64_t left = offset < whole ? whole - offset : 0;

    fuse_reply_buf(req, left ? data + offset : NULL,
                   left < size ? (size_t)left : size);
}

static void read_rendering(struct handle *handle, fuse_req_t req, size_t size,
                           uint64_t offset, bool may_block)
{
    const struct rendering *rendering = rendering_of(handle->inode);

    (void)may_block;
    reply_part(req, rendering->data, rendering->size, size, offset);
}

static void read_note(struct handle *handle, fuse_req_t req, size_t size,
                      uint64_t offset, bool may_block)
{
    const struct reader_note *note = handle_attachment(mount_of(req), handle);

    (void)may_block;
    reply_part(req, note->data, note->size, size, offset);
}

static void make_note(struct handle *handle, struct mount *mount)
{
    const struct rendering *rendering = rendering_of(handle->inode);
    const size_t size = (size_t)rendering->size;
    struct reader_note *note =
        handle_attachment(mount, handle)
            ? NULL
            : note_new(&mount->notes, sizeof *note + size);

    if (!note)
        return;
    *note = (struct reader_note){ .size = size };
    if (size > 0)
        memcpy(note->data, rendering->data, size);
    handle_attach(mount, handle, &note->attachment);
}

/* Of a large one, only for the handle that it is counted against. */
static void bequeath(struct handle *handle, struct mount *mount)
{
    const struct rendering *rendering = rendering_of(handle->inode);

    if (rendering->counted == handle || rendering->size <= MIB)
        make_note(handle, mount);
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
        .lasts = true,
        .bequeath = bequeath,
        .close = close_rendering,
    };
    static const struct handle_type of_stream = { .sync = sync_reader,
                                                  .lasts = true };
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
    if (rendered && rendering_of(inode)->size <= CHEAP_BYTES)
        make_note(handle, mount_of(req));
    info->keep_cache = rendered;
    info->direct_io = !rendered;
    return 0;
}

void reader_reopen(fuse_req_t req, struct inode *inode,
                   struct fuse_file_info *info)
{
    static const struct handle_type type = { .read = read_note,
                                             .sync = sync_reader,
                                             .lasts = true };
    const bool has_bytes = mount_of(req)->handles.reopening->attachment &&
                           (info->flags & O_ACCMODE) == O_RDONLY &&
                           inode->file && inode->file->render;
    struct handle *handle = has_bytes ? malloc(sizeof *handle) : NULL;

    if (handle)
        handle_init(req, handle, &type, inode, info);
    fuse_reply_none(req);
}
