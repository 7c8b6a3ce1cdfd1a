/* scratch.h: real files under temporary names, on their way to being renamed
 * onto a virtual one.
 *
 * `mv` of a foreign tree may bring in a file that only happens to have such a
 * name, and then deletes the original. So the bytes are on disk, in the store's
 * `scratch` directory, and a file that nobody renames or unlinks goes to the
 * trash: after an hour untouched, when room is short, and at the next start. */
#pragma once

#include "fs/mount/handle.h"

struct scratch {
    struct inode inode;        /* current and held while it has a name */
    TAILQ_ENTRY(scratch) link; /* likewise */
    uint64_t serial;
    uint64_t position; /* in listings */
    uint64_t size;
    struct ownership owner;
    usec modified;
    usec touched; /* by mount_uptime() */
    unsigned pins;
    int fd;         /* while it is pinned */
    bool delivered; /* it has been, or is being, renamed onto a virtual file */
};

static inline struct scratch *scratch_of(const struct inode *inode)
{
    return CONTAINER_OF(inode, struct scratch, inode);
}

/* What stat() shows as its number. */
static inline uint64_t scratch_serial(const struct scratch *scratch)
{
    return UINT64_C(1) << 62 | scratch->serial;
}

/* Takes up the files that an earlier daemon left. */
int scratches_load(struct mount *mount, struct error *err);

/* Moves abandoned files to the trash, and deletes those that it has let go.
 * Returns when to call it again, or 0. */
usec scratches_sweep(struct mount *mount, usec now);

struct scratch *scratch_find(const struct mount *mount,
                             const struct inode *directory, const char *name);
struct inode *scratch_with_serial(const struct mount *mount, uint64_t serial);
bool scratch_any_in(const struct mount *mount, const struct node *directory);

int scratch_create(struct mount *mount, struct node *directory,
                   const char *name, struct ownership owner,
                   struct scratch **out, struct error *err);

/* Replaces any other scratch file of that name. */
int scratch_move(struct mount *mount, struct scratch *scratch,
                 struct node *directory, const char *name);
void scratch_delete(struct mount *mount, struct scratch *scratch);

/* After a change to its owner. */
int scratch_save_label(struct mount *mount, struct scratch *scratch);

/* A pin holds the inode and keeps the file open. */
int scratch_pin(struct mount *mount, struct scratch *scratch,
                struct error *err);
void scratch_unpin(struct mount *mount, struct scratch *scratch);

/* ---- The content: scratch_io.c ---- */

int scratch_open(fuse_req_t req, struct scratch *scratch,
                 struct fuse_file_info *info, struct error *err);
int scratch_resize(struct mount *mount, struct scratch *scratch, uint64_t size);

/* As pread(), with a negative errno. From any thread, while it is pinned. */
ssize_t scratch_read(const struct scratch *scratch, void *data, size_t size,
                     uint64_t offset);
