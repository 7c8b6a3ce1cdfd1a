/* barrier.h: keeps requests in order, though some of the work is done aside.
 *
 * A document takes effect at its RELEASE, which the kernel queues without
 * waiting for the reply. `cp x m/dump.xml; cat m/last` is right only if the
 * requests behind that RELEASE see its effect. So while a worker applies it, it
 * is a *change* in progress, and a request that could tell the difference is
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

struct change {
    LIST_ENTRY(change) link;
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
    LIST_HEAD(, change) changes;
};

void order_init(struct order *order);

/* Handles a new request. */
void order_handle(struct mount *mount, const struct fuse_buf *request);

/* Handles each parked request again. */
void order_retry(struct mount *mount);

/* Takes the place of a reply. The handler must have changed nothing that it
 * would change again, and some job must be under way. */
void order_park(struct mount *mount, fuse_req_t req);

/* The caller keeps `change` and what it points to until order_end(). */
void order_begin(struct order *order, struct change *change,
                 const struct node *node, const char *child);
void order_end(struct change *change);

/* Whether the request must wait before it uses: the directory's own files; its
 * subdirectory `name`; anything at or beneath it. */
bool order_changing(const struct order *order, const struct node *node);
bool order_making(const struct order *order, const struct node *directory,
                  const char *name);
bool order_changing_beneath(const struct mount *mount, const struct node *node);
