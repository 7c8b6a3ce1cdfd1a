/* barrier.h: keeps requests in order, though some of the work is done aside.
 *
 * A document takes effect at its RELEASE, which the kernel queues without
 * waiting for the reply. `cp x m/dump.xml; cat m/last` is right only if the
 * requests behind that RELEASE see its effect. So while a worker applies it, it
 * is a *barrier* in progress, and a request that could tell the difference is
 * *parked*: its bytes are kept, and handled afresh after each job that ends.
 * All other requests go on being answered.
 *
 * Requests are numbered as they arrive, and parked ones are retried in that
 * order. A change has its request's number. Where a request may wait for many
 * directories, it waits only for earlier changes, so none starves. */
#pragma once

#include <fuse_lowlevel.h>
#include <sys/queue.h>

#include "store/store.h"

struct mount;
struct parked;

struct barrier {
    LIST_ENTRY(barrier) link;
    uint64_t serial;
    const struct node *node; /* NULL: it may touch any */
    const char *child;       /* of `node`, that it makes; or NULL */
};

struct order {
    uint64_t arrivals; /* the number of the newest request */
    uint64_t serial;   /* that of the one being handled */
    const struct fuse_buf *request;
    struct parked *retried; /* the same, if it was parked before */
    TAILQ_HEAD(, parked) parked;
    LIST_HEAD(, barrier) barriers;
};

void order_init(struct order *order);

/* Handles a new request. */
void request_handle(struct mount *mount, const struct fuse_buf *request);

/* Handles each parked request again. */
void requests_resume(struct mount *mount);

/* Takes the place of a reply. The handler must have changed nothing that it
 * would change again, and some job must be under way. */
void request_park(struct mount *mount, fuse_req_t req);

/* The caller keeps `barrier` and what it points to until barrier_lower(). */
void barrier_raise(struct order *order, struct barrier *barrier,
                   const struct node *node, const char *child);
void barrier_lower(struct barrier *barrier);

/* Whether the request must wait before it uses: the directory's own files; its
 * subdirectory `name`; anything at or beneath it. */
bool barrier_at(const struct order *order, const struct node *node);
bool barrier_at_child(const struct order *order, const struct node *directory,
                      const char *name);
bool barrier_beneath(const struct mount *mount, const struct node *node);
