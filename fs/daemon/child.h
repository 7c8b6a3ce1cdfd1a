/* child.h: a server, as its holder sees it. */
#pragma once

#include <sys/types.h>

#include "fs/core/tether.h"
#include "fs/daemon/options.h"
#include "store/base/usec.h"

struct child {
    enum {
        CHILD_NONE,
        CHILD_PREPARING,
        CHILD_PREPARED,
        CHILD_STARTING, /* it has been told to go */
        CHILD_SERVING,
        CHILD_LEAVING, /* for an heir */
        CHILD_STOPPING,
    } state;
    enum succession why;
    pid_t pid;
    int channel;
    int program;    /* the file that it runs, whatever became of its name */
    int complaints; /* its stderr, until its own code runs */
    usec since;     /* its start, by CLOCK_MONOTONIC */
    struct error failure;
};

/* Runs a copy of the descriptor `program`. The child dies with its parent, and
 * starts with the signals that the parent has blocked still blocked. */
int child_start(struct child *child, int program, const struct options *options,
                enum succession why, struct error *err);

/* Sends it a "have" for each. */
void child_give(const struct child *child, const struct descriptors *kept);

/* Says in a few words why it ended, given the status from waitpid(). */
void child_explain(const struct child *child, int status, struct error *out);

/* Forgets one that has been waited for. */
void child_close(struct child *child);

/* Kills it, if there is one, and forgets it. */
void child_kill(struct child *child);
