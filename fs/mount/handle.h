/* handle.h: an open file, from OPEN or CREATE to RELEASE. */
#pragma once

#include "fs/ingest/intake.h"
#include "fs/mount/inode.h"

struct handle;

/* Each but close() ends the request. Any may be NULL. */
struct handle_type {
    void (*read)(struct handle *handle, fuse_req_t req, size_t size,
                 uint64_t offset, bool may_block);
    void (*write)(struct handle *handle, fuse_req_t req, const char *data,
                  size_t size, uint64_t offset);
    void (*resize)(struct handle *handle, fuse_req_t req, uint64_t size);
    void (*flush)(struct handle *handle, fuse_req_t req);
    void (*sync)(struct handle *handle, fuse_req_t req);
    void (*poll)(struct handle *handle, fuse_req_t req,
                 struct fuse_pollhandle *poller);

    /* Sees to it that handle_close() is called. */
    void (*release)(struct handle *handle, fuse_req_t req);

    /* Does what the RELEASE would have, which was lost with an unmount. */
    void (*orphan)(struct handle *handle);

    /* A successor opens the file again if its type `lasts`; any other goes
     * stale. resume() then takes up what is attached to the handle's note, to
     * which bequeath() may add before a restart. These end no request. */
    bool lasts;
    void (*resume)(struct handle *handle, struct mount *mount,
                   bool after_death);
    void (*bequeath)(struct handle *handle, struct mount *mount);

    /* Frees the struct that the handle is part of; without it, free() does. */
    void (*close)(struct handle *handle, struct mount *mount);
};

/* Starts a note that belongs to a handle's. */
struct attachment {
    uint64_t next; /* the number of another, or 0 */
};

struct handle_note {
    struct handle *handle; /* each server's own */
    uint64_t inode;
    uint64_t opened_by; /* that request */
    uint64_t poller;    /* the kernel's name for it, or 0 */
    uint64_t attachment, groups;
    struct intake_progress progress;
    uint32_t flags, uid, gid;
    bool is_lost; /* a successor cannot go on with it */
};

struct groups_note {
    uint64_t size;
    char groups[];
};

struct handle {
    const struct handle_type *type;
    struct inode *inode; /* held */
    TAILQ_ENTRY(handle) link;
    struct handle_note *note; /* whose number the kernel knows it by */
    bool holds_up_restart;
    uint32_t uid;
    uint64_t held[RESOURCES];
};

static inline struct handle *handle_of(const struct mount *mount,
                                       const struct fuse_file_info *info)
{
    return ((struct handle_note *)note_at(&mount->notes, info->fh))->handle;
}

/* Makes sure that the next handle_init() cannot fail. False without memory. */
bool handle_reserve(struct mount *mount);

/* Takes its own hold on `inode`, and leaves the handle in `info`. */
void handle_init(fuse_req_t req, struct handle *handle,
                 const struct handle_type *type, struct inode *inode,
                 struct fuse_file_info *info);
void handle_close(struct mount *mount, struct handle *handle);

/* Sets how much of a resource it holds. */
void handle_hold(struct mount *mount, struct handle *handle,
                 enum resource resource, uint64_t amount);

/* The first of its attachments, or NULL. */
static inline void *handle_attachment(const struct mount *mount,
                                      const struct handle *handle)
{
    return note_at(&mount->notes, handle->note->attachment);
}

/* Publishes a new note, in the place of the first attachment alone. */
void handle_attach(struct mount *mount, struct handle *handle,
                   struct attachment *attachment);

/* For when there is no room to keep its note true. */
void handle_give_up_note(struct handle *handle);

/* Frees a note and its attachments. */
void handle_note_free(struct mount *mount, struct handle_note *note);

/* Gives a predecessor's note a handle that fails all use with ESTALE. */
bool handle_revive_stale(struct mount *mount, struct handle_note *note);

/* Closes all that are still open. No job may be under way. */
void handles_close_all(struct mount *mount, bool unmounted);
