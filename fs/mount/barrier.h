/* barrier.h: keeps requests in order, though some of the work is done aside.
 *
 * A document takes effect at its RELEASE, which the kernel queues without
 * waiting for the reply. `cp x m/dump.xml; cat m/last` is right only if the
 * requests behind that RELEASE see its effect. So while a worker applies it, a
 * *barrier* stands at its directory, and requests about that are parked.
 *
 * A barrier has its request's number. Where a request may wait for many
 * directories, it waits only for earlier barriers, so none starves. */
#pragma once

#include "fs/files/sink.h"
#include "fs/mount/mount.h"

struct barrier {
    LIST_ENTRY(barrier) link;
    uint64_t serial;
    const struct node *node; /* NULL: it may touch any */
    const char *child;       /* of `node`, that it makes; or "" */
};

/* The caller keeps `barrier` and `target` until it lowers it. */
void barrier_raise(struct mount *mount, struct barrier *barrier,
                   const struct target *target);
void barrier_lower(struct barrier *barrier);

/* Whether the request must wait before it uses: the directory's own files; its
 * subdirectory `name`; anything at or beneath it. */
bool barrier_at(const struct mount *mount, const struct node *node);
bool barrier_at_child(const struct mount *mount, const struct node *directory,
                      const char *name);
bool barrier_beneath(const struct mount *mount, const struct node *node);
