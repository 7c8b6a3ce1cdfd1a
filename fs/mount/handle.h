/* handle.h: an open file, from OPEN or CREATE to RELEASE. */
#pragma once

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

    /* Frees the struct that the handle is part of; without it, free() does. */
    void (*close)(struct handle *handle, struct mount *mount);
};

struct handle {
    const struct handle_type *type;
    struct inode *inode; /* held */
    TAILQ_ENTRY(handle) link;
    uint32_t uid;
    uint64_t held[RESOURCES];
};

static inline struct handle *handle_of(const struct fuse_file_info *info)
{
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel keeps it for us
    return (struct handle *)(uintptr_t)info->fh;
}

/* Takes its own hold on `inode`, and leaves the handle in `info`. */
void handle_init(fuse_req_t req, struct handle *handle,
                 const struct handle_type *type, struct inode *inode,
                 struct fuse_file_info *info);
void handle_close(struct mount *mount, struct handle *handle);

/* Sets how much of a resource it holds. */
void handle_hold(struct mount *mount, struct handle *handle,
                 enum resource resource, uint64_t amount);

/* Closes all that are still open. No job may be under way. */
void handles_close_all(struct mount *mount, bool unmounted);
