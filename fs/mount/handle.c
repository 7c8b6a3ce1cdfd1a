#include "fs/mount/handle.h"

#include <linux/fuse.h>

#include "store/base/cleanup.h"

/* ---- Notes ---- */

bool handle_reserve(struct mount *mount)
{
    struct handles *handles = &mount->handles;

    if (!handles->spare)
        handles->spare = note_new(&mount->notes, sizeof *handles->spare);
    return handles->spare;
}

/* By the time of a takeover, the caller may be gone. */
static void note_groups(struct mount *mount, struct handle_note *note)
{
    const struct buf *groups = &mount->handles.groups;

    if (mount->handles.groups_unique != note->opened_by || groups->size == 0)
        return;

    struct groups_note *kept =
        note_new(&mount->notes, sizeof *kept + groups->size);

    note->is_lost |= !kept;
    if (!kept)
        return;
    kept->size = groups->size;
    memcpy(kept->groups, groups->data, groups->size);
    note_publish(kept, NOTE_ATTACHMENT);
    note->groups = note_number(&mount->notes, kept);
}

static struct handle_note *make_note(struct mount *mount,
                                     const struct handle_type *type,
                                     const struct inode *inode, int flags)
{
    const struct fuse_in_header *request = mount->device.current;
    struct handle_note *note = TAKE(mount->handles.spare);

    *note = (struct handle_note){
        .inode = request->opcode == FUSE_OPEN ? request->nodeid
                                              : inode_number(mount, inode),
        .opened_by = request->unique,
        .flags = (uint32_t)flags,
        .uid = request->uid,
        .gid = request->gid,
        .is_lost = !type->lasts,
    };
    note_groups(mount, note);
    note_publish(note, NOTE_HANDLE);
    return note;
}

void handle_attach(struct mount *mount, struct handle *handle,
                   struct attachment *attachment)
{
    void *earlier = handle_attachment(mount, handle);

    note_publish(attachment, NOTE_ATTACHMENT);
    NOTE_SET(handle->note->attachment, note_number(&mount->notes, attachment));
    note_free(&mount->notes, earlier);
}

void handle_give_up_note(struct handle *handle)
{
    NOTE_SET(handle->note->is_lost, true);
    handle->holds_up_restart = true;
}

void handle_note_free(struct mount *mount, struct handle_note *note)
{
    struct notes *notes = &mount->notes;
    struct attachment *next = note_at(notes, note->attachment);
    void *groups = note_at(notes, note->groups);

    note_free(notes, note);
    note_free(notes, groups);
    while (next) {
        struct attachment *attachment = next;

        next = note_at(notes, attachment->next);
        note_free(notes, attachment);
    }
}

/* ---- Handles ---- */

static void enlist(struct mount *mount, struct handle *handle,
                   const struct handle_type *type, struct inode *inode,
                   struct handle_note *note)
{
    *handle = (struct handle){ type, inode, .note = note, .uid = note->uid };
    note->handle = handle;
    inode->holds++;
    TAILQ_INSERT_TAIL(&mount->handles.all, handle, link);
}

void handle_init(fuse_req_t req, struct handle *handle,
                 const struct handle_type *type, struct inode *inode,
                 struct fuse_file_info *info)
{
    struct mount *mount = mount_of(req);
    struct handle_note *note = mount->handles.reopening;

    enlist(mount, handle, type, inode,
           note ? note : make_note(mount, type, inode, info->flags));
    handle->holds_up_restart = type->write && !type->lasts;
    info->fh = note_number(&mount->notes, handle->note);
    info->noflush = !type->flush;
}

static void refuse_stale(struct handle *handle, fuse_req_t req)
{
    (void)handle;
    fuse_reply_err(req, ESTALE);
}

static void read_stale(struct handle *handle, fuse_req_t req, size_t size,
                       uint64_t offset, bool may_block)
{
    (void)size, (void)offset, (void)may_block;
    refuse_stale(handle, req);
}

static void write_stale(struct handle *handle, fuse_req_t req, const char *data,
                        size_t size, uint64_t offset)
{
    (void)data, (void)size, (void)offset;
    refuse_stale(handle, req);
}

bool handle_revive_stale(struct mount *mount, struct handle_note *note)
{
    static const struct handle_type stale = { .read = read_stale,
                                              .write = write_stale,
                                              .flush = refuse_stale,
                                              .sync = refuse_stale };
    struct handle *handle = malloc(sizeof *handle);

    if (!handle)
        return false;
    note->is_lost = true;
    enlist(mount, handle, &stale, mount->inodes.root, note);
    return true;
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
    struct handle_note *note = handle->note;

    TAILQ_REMOVE(&mount->handles.all, handle, link);
    for (enum resource each = 0; each < RESOURCES; each++)
        handle_hold(mount, handle, each, 0);
    if (handle->type->close)
        handle->type->close(handle, mount);
    else
        free(handle);
    handle_note_free(mount, note);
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
