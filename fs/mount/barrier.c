#include "fs/mount/barrier.h"

#include "fs/mount/mount.h"
#include "fs/mount/operations/lookup.h"
#include "store/base/cleanup.h"

struct parked {
    TAILQ_ENTRY(parked) link;
    uint64_t serial;
    size_t size;
    uint64_t request[]; /* aligned as the kernel's structs are */
};

void order_init(struct order *order)
{
    TAILQ_INIT(&order->parked);
    LIST_INIT(&order->barriers);
}

void request_handle(struct mount *mount, const struct fuse_buf *request)
{
    mount->order.serial = ++mount->order.arrivals;
    mount->order.request = request;
    fuse_session_process_buf(mount->session, request);
}

void requests_resume(struct mount *mount)
{
    struct order *order = &mount->order;
    struct parked *next = TAILQ_FIRST(&order->parked);

    while (next) {
        struct parked *parked = next;
        const struct fuse_buf request = { .size = parked->size,
                                          .mem = parked->request };

        next = TAILQ_NEXT(parked, link);
        order->serial = parked->serial;
        order->retried = parked;
        fuse_session_process_buf(mount->session, &request);
        if (TAKE(order->retried)) {
            TAILQ_REMOVE(&order->parked, parked, link);
            free(parked);
        }
    }
}

void request_park(struct mount *mount, fuse_req_t req)
{
    struct order *order = &mount->order;

    /* One that was parked before keeps its place. */
    if (!TAKE(order->retried)) {
        struct parked *parked = malloc(sizeof *parked + order->request->size);

        if (!parked) {
            fuse_reply_err(req, ENOMEM);
            return;
        }
        parked->serial = order->serial;
        parked->size = order->request->size;
        memcpy(parked->request, order->request->mem, parked->size);
        TAILQ_INSERT_TAIL(&order->parked, parked, link);
    }
    fuse_reply_none(req);
}

void barrier_raise(struct order *order, struct barrier *barrier,
                   const struct node *node, const char *child)
{
    *barrier = (struct barrier){ .serial = order->serial,
                                 .node = node,
                                 .child = child };
    LIST_INSERT_HEAD(&order->barriers, barrier, link);
}

void barrier_lower(struct barrier *barrier)
{
    LIST_REMOVE(barrier, link);
}

static bool is_earlier(const struct order *order, const struct barrier *barrier)
{
    return barrier->serial < order->serial;
}

bool barrier_at(const struct order *order, const struct node *node)
{
    const struct barrier *barrier;

    /* A later change counts too: the store would make the loop wait for it. */
    LIST_FOREACH(barrier, &order->barriers, link)
    if (barrier->node ? barrier->node == node : is_earlier(order, barrier))
        return true;
    return false;
}

bool barrier_at_child(const struct order *order, const struct node *directory,
                      const char *name)
{
    const struct barrier *barrier;

    LIST_FOREACH(barrier, &order->barriers, link)
    if (barrier->node == directory && barrier->child &&
        strcmp(barrier->child, name) == 0)
        return true;
    return false;
}

bool barrier_beneath(const struct mount *mount, const struct node *node)
{
    const struct barrier *barrier;

    LIST_FOREACH(barrier, &mount->order.barriers, link)
    if (is_earlier(&mount->order, barrier) &&
        (!barrier->node || lookup_is_within(mount, barrier->node, node)))
        return true;
    return false;
}
