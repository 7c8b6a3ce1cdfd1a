/* barriers.h: every way in sees a file that was closed in the mount.
 *
 * A document, or a last line with no newline, takes effect at the last close.
 * The kernel tells the daemon of that one only after close() has returned, and
 * then the work takes time. So from any close until the effect, a *barrier*
 * stands at the metric, and whoever comes by another way must pass it first.
 *
 * A close may not be the last. To find out, one who passes has the mount read
 * all that the kernel has queued; a barrier that is still only BARRIER_POSSIBLE
 * after that belongs to a file that is still open. */
#pragma once

#include "fs/core/service.h"

enum barrier_state {
    BARRIER_DOWN,
    BARRIER_POSSIBLE, /* a descriptor was closed */
    BARRIER_DUE,      /* it was the last; the work has yet to begin */
    BARRIER_AT_WORK,
};

struct barrier {
    LIST_ENTRY(barrier) link;
    enum barrier_state state;
    uint64_t serial; /* of the mount's request that gave it that state */
    const struct node *node; /* NULL: it may touch any */
    const char *child;       /* of `node`, that it makes; or "" */
};

/* ---- For the other ways in ---- */

static inline bool barriers_any(const struct service *service)
{
    return service->barriers.count > 0;
}

/* Whether one stands at or beneath the path, which is from the root and need
 * not exist. Never waits. If so, an event loop leaves the rest to a worker. */
bool barriers_in_way(struct service *service, const char *path, size_t length);

/* A quicker test for a metric that is known, which may say yes in vain. */
bool barriers_near(struct service *service, const struct node *node);

/* Returns when all files there that were closed before have taken effect. */
void barriers_pass(struct service *service, const char *path, size_t length);

/* ---- For the mount ---- */

/* The caller keeps the barrier, and what it points to, until it is down. */
void barriers_set(struct barriers *barriers, struct barrier *barrier,
                  enum barrier_state state, uint64_t serial);

/* It has handled all that the kernel had queued when it read `asked`. */
void barriers_answer(struct barriers *barriers, uint64_t asked,
                     uint64_t serial);
