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
        uint64_t batch;       /* its directory in the trash */
        uint64_t first_batch; /* all that it has put there has a later id */
        bool sweeping;        /* it has gone on into .rrdfs */
        uint64_t unlinked;    /* a hash of the last virtual file */
        unsigned repeats;     /* of that */
        usec seen;
    } removers[REMOVERS];
};

/* Removes one that has no subdirectories; a metric goes to the trash. */
int remove_directory(fuse_req_t req, struct node *node, struct error *err);

/* The caller is listing .rrdfs. */
void remove_note_sweep(fuse_req_t req);
