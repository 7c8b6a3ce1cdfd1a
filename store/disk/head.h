/* head.h: the start of a metric's file: its definition and state, twice.
 *
 * A checkpoint writes the rows and the spare, syncs, writes the head proper,
 * and syncs again. So the head proper, when whole, describes rows that are all
 * on disk; and when a power cut has torn it, the spare does. At rest the two
 * are equal, and damage to either costs nothing. */
#pragma once

#include "store/disk/layout.h"
#include "store/series/image.h"

enum {
    HEAD_OVERHEAD = 64 /* all but the definition and the state */
};

enum head_copy {
    HEAD_PROPER,
    HEAD_SPARE,
};

struct head {
    uint64_t id;
    usec changed;         /* the clock at the last change */
    usec kept_since;      /* rows that ended by then were never written */
    uint64_t samples_end; /* in the lane of exact samples */
    uint64_t serial;    /* the events and amendments that the metric has had */
    usec written_until; /* the file's last update; 0 if it has no rows */
    bool floating;      /* the first sample is still to set the start */
};

int head_write(const struct file *file, const struct layout *layout,
               enum head_copy copy, const struct head *head,
               const struct state *state, struct error *err);

/* Gives an image without rows. EBADMSG if that copy is not whole; ENOTSUP if
 * it is too new. */
int head_read(const struct file *file, uint64_t id, enum head_copy copy,
              struct head *head, struct image **out, struct error *err);
