/* mountpoint.h: mounting, and what the host has mounted already. */
#pragma once

#include "fs/daemon/options.h"

/* Fails unless `mountpoint` is a directory to mount on, or a dead mount of
 * rrdfs. EBUSY if a daemon serves it, or `store`. */
int mountpoint_check(const char *mountpoint, const char *store,
                     struct error *err);

struct mountpoint {
    struct fuse_session *session; /* only to mount and unmount with */
    int device;                   /* /dev/fuse; -1 unless it is mounted */
    bool was_dead;                /* a dead mount had to be cleared away */
    bool hides_files;
};

/* Mounts, in the place of a dead mount if there is one. Requests then wait. */
int mountpoint_mount(struct mountpoint *mountpoint,
                     const struct options *options, struct error *err);
void mountpoint_unmount(struct mountpoint *mountpoint);

/* Unmounts, unless the mount is to stay behind, dead. */
void mountpoint_close(struct mountpoint *mountpoint, bool stays);
