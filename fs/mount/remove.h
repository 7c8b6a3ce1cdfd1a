/* remove.h: taking directories away. */
#pragma once

#include "fs/mount/inode.h"

enum {
    REMOVERS = 16
};

/* The processes that have been removing things of late. */
struct removals {
    struct remover {
        pid_t thread, process;
        uint64_t batch; /* its directory in the trash */
        usec seen;
    } removers[REMOVERS];
};

/* Removes a directory that has no subdirectories; a metric goes to the trash.
 */
int remove_directory(fuse_req_t req, struct node *node, struct error *err);
