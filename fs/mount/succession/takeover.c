/* Directories, streams and files that are being written come back as they were.
 * A rendering does not: its number now means a *relic*, which shows the same
 * attributes and sends whoever opens it to look the name up again. */
#include "fs/core/log.h"
#include "fs/mount/loop.h"
#include "fs/mount/operations/operations.h"
#include "fs/mount/ordinary/ordinary.h"
#include "fs/mount/read/feed.h"
#include "fs/mount/retry.h"
#include "fs/mount/write/private_inode.h"

/* A request may be what kills each server. Those under way at a death share the
 * blame: little if it came from outside, though that may be for want of memory.
 * Suspects are repeated one at a time, so that only the culprit gets more. */
enum {
    BLAME_FOR_KILL = 1,
    BLAME_FOR_CRASH = 4,
    SUSPECT = 8,
    CULPRIT = 12,
};

/* Its job may wait for requests that are yet to be read, so not for long. */
#define SUSPECT_PATIENCE SECONDS(1)

/* *end starts as 0, since the journal is read only if need be. */
static int settle_receipt(struct store_receipt *receipt, struct io *io,
                          uint64_t *end, struct error *err)
{
    if (!store_receipt_in_doubt(receipt))
        return 0;
    if (*end == 0 && store_journal_end(io, end, err) < 0)
        return error_result(err);
    store_receipt_settle(receipt, *end);
    return 0;
}

int takeover_begin(struct mount *mount, int notes_fd, int device_fd,
                   struct io *io, struct error *err)
{
    uint64_t end = 0;

    mount->device.fd = device_fd;
    if (notes_open(&mount->notes, notes_fd, err) < 0 ||
        device_open(mount, err) < 0)
        return error_result(err);
    NOTES_EACH (struct inode_note, note, &mount->notes, NOTE_INODE) {
        note->inode = NULL;
        if (note->lookups == 0)
            note_free(&mount->notes, note);
    }
    NOTES_EACH (struct handle_note, note, &mount->notes, NOTE_HANDLE) {
        note->handle = NULL;
        if (device_waiting(mount, note->opened_by)) /* unknown to the kernel */
            handle_note_free(mount, note);
        else if (settle_receipt(&note->progress.receipt, io, &end, err) < 0)
            return error_result(err);
    }
    NOTES_EACH (struct request_note, note, &mount->notes, NOTE_REQUEST)
        if (settle_receipt(&note->progress.receipt, io, &end, err) < 0)
            return error_result(err);
    return 0;
}

/* ---- Inodes ---- */

static void describe_relic(const struct inode *inode,
                           struct inode_attributes *attributes)
{
    *attributes = inode->note->shown;
    attributes->lasts = false;
}

/* Held. `ordinaries` has their inodes by their serials. */
static struct inode *revived(struct mount *mount, const struct inode_note *note,
                             struct node *node, GHashTable *ordinaries)
{
    static const struct inode_type relic = { sizeof(struct inode),
                                             .describe = describe_relic };
    struct inode key =
        inode_key(note->kind, node, files_find_at(note->place, note->name),
                  note->has_name ? note->name : NULL);
    const uint64_t serial = note->shown.serial & ~ORDINARY_NUMBERS;
    struct inode *inode = key.kind == INODE_ORDINARY
                              ? g_hash_table_lookup(ordinaries, &serial)
                              : NULL;

    if (inode || key.kind == INODE_CONTROL)
        return inode_hold(inode ? inode : mount->inodes.control);
    if (key.kind == INODE_DIRECTORY || (key.kind == INODE_STREAM && key.file))
        return inode_get(mount, key);
    if (key.kind == INODE_PRIVATE && key.file) {
        struct private_inode *own =
            private_inode_new(mount, node, key.file, key.name);

        own->size = note->shown.size;
        own->owner = note->shown.owner;
        return &own->inode;
    }
    key.kind = INODE_RELIC;
    return inode_new(mount, key, &relic);
}

static void revive_inodes(struct mount *mount)
{
    g_autoptr(GHashTable) ordinaries =
        g_hash_table_new(g_int64_hash, g_int64_equal);
    struct inode *inode;

    LIST_FOREACH(inode, &mount->inodes.all, link)
    if (inode->kind == INODE_ORDINARY)
        g_hash_table_insert(ordinaries, &ordinary_of(inode)->label.serial,
                            inode);
    NOTES_EACH (struct inode_note, note, &mount->notes, NOTE_INODE) {
        if (note->inode) /* of this server's own making */
            continue;

        AUTO(node_releasep)
        struct node *node = store_find(mount->store, note->node);

        inode = revived(mount, note, node, ordinaries);

        /* The kernel has not heard of its own number. */
        note_free(&mount->notes, inode->note);
        inode->note = note;
        note->inode = inode;
        inode_release(mount, inode);
    }
}

/* ---- Open files ---- */

/* The OPEN is handled again, and handle_new() takes up the old note. */
static void reopen(struct mount *mount, struct handle_note *note)
{
    const struct {
        struct fuse_in_header header;
        struct fuse_open_in open;
    } request = {
        .header = { sizeof request, FUSE_OPEN, UINT64_MAX - 1, note->inode,
                    note->uid, .gid = note->gid },
        .open = { .flags = note->flags },
    };
    static const struct handle_type stale;

    mount->handles.reopening = note;
    if (!note->is_lost) {
        device_begin(mount, &request.header);
        device_end(mount, on_open(mount));
    }
    if (!note->handle) {
        note->is_lost = true;
        note->handle = handle_new(mount, &stale, mount->inodes.root);
        note->handle->is_stale = true;
    }
    mount->handles.reopening = NULL;
    if (note->handle->type->resume)
        note->handle->type->resume(note->handle, mount);
    if (note->poller)
        feed_wake_poller(mount, note->handle);
}

/* ---- Requests ---- */

/* The note of the open file that a request may change, or NULL. */
static struct handle_note *file_changed_by(const struct mount *mount,
                                           const struct fuse_in_header *request)
{
    const uint32_t opcode = request->opcode;
    const uint64_t *number = (const uint64_t *)(request + 1); /* comes first */

    return opcode == FUSE_WRITE || opcode == FUSE_FLUSH ||
                   opcode == FUSE_FSYNC || opcode == FUSE_RELEASE
               ? note_at(&mount->notes, *number)
               : NULL;
}

static void condemn(struct mount *mount, struct request_note *note)
{
    static const char cause[] =
        "a request was given up, since each server that tried it died; see the "
        "daemon's log";
    const struct fuse_in_header *request = &note->header;
    struct handle_note *file = file_changed_by(mount, request);

    log_error(
        "giving up a request (FUSE opcode %u) of pid %u and user %u: each "
        "server that tried it died",
        request->opcode, request->pid, request->uid);
    refusals_add(mount->service, &(struct refusal){ .uid = request->uid,
                                                    .file = "restart",
                                                    .cause = cause });
    if (file)
        NOTE_SET(file->is_lost, true);
    if (request->opcode == FUSE_RELEASE) /* has a stale file to close yet */
        note->blame = 0;
    else
        device_dismiss(mount, note, -EIO);
}

static void judge_requests(struct mount *mount)
{
    NOTES_EACH (struct request_note, note, &mount->notes, NOTE_REQUEST) {
        const struct handle_note *file = file_changed_by(mount, &note->header);

        if (note->is_under_way && mount_follows_death(mount))
            note->blame += mount->service->tether->why == AFTER_KILL
                               ? BLAME_FOR_KILL
                               : BLAME_FOR_CRASH;
        note->is_under_way = false;
        note->is_repeated = true;
        if (file && note_kind(file) != NOTE_HANDLE) /* a RELEASE that is done */
            device_dismiss(mount, note, 0);
        else if (note->blame >= CULPRIT)
            condemn(mount, note);
    }
}

int takeover_revive(struct mount *mount, struct error *err)
{
    mount->store = mount->service->store;
    if (ordinaries_load(mount, err) < 0)
        return error_result(err);
    inodes_init(mount);
    removers_open(mount);
    judge_requests(mount);
    revive_inodes(mount);
    NOTES_EACH (struct handle_note, note, &mount->notes, NOTE_HANDLE)
        reopen(mount, note);
    retries_revive(mount);
    return 0;
}

void takeover_repeat(struct mount *mount)
{
    g_autoptr(GList) order =
        g_list_sort(g_hash_table_get_keys(mount->device.waiting), by_number);

    for (const GList *each = order; each; each = each->next) {
        const uint64_t unique = *(const uint64_t *)each->data;
        struct request_note *note = device_waiting(mount, unique);
        const bool is_suspect = note->blame >= SUSPECT;

        NOTE_SET(note->is_under_way, true);
        request_handle(mount, &note->header);

        /* With no work left it only waits, as the reader of `follow` does. */
        if (is_suspect &&
            mount_settle(mount, usec_uptime() + SUSPECT_PATIENCE) &&
            device_waiting(mount, unique))
            note->blame = 0;
    }
}
