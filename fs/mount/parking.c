#include "fs/mount/parking.h"

#include <linux/fuse.h>

#include "fs/mount/read/view_queue.h"
#include "fs/mount/succession/device.h"
#include "store/base/cleanup.h"

struct parked {
    TAILQ_ENTRY(parked) link;
    uint64_t serial;
    size_t size;
    uint64_t request[]; /* aligned as the kernel's structs are */
};

/* libfuse has forgotten a parked request, so it cannot pass this on. */
static void pass_on_interrupt(struct mount *mount)
{
    const struct fuse_in_header *header = mount->request.mem;
    const struct fuse_interrupt_in *interrupt = (const void *)(header + 1);
    const struct parked *parked;

    if (header->opcode != FUSE_INTERRUPT)
        return;
    TAILQ_FOREACH(parked, &mount->requests.parked, link)
    if (((const struct fuse_in_header *)parked->request)->unique ==
        interrupt->unique)
        view_queue_interrupt(mount, parked->serial);
}

void request_handle(struct mount *mount)
{
    pass_on_interrupt(mount);
    mount->requests.serial = ++mount->requests.arrivals;
    device_process(mount, &mount->request);
}

void request_park(fuse_req_t req)
{
    struct requests *requests = &mount_of(req)->requests;
    const struct fuse_buf *request = &mount_of(req)->request;

    /* One that was parked before keeps its place. */
    if (!TAKE(requests->resumed)) {
        struct parked *parked = malloc(sizeof *parked + request->size);

        if (!parked) {
            fuse_reply_err(req, ENOMEM);
            return;
        }
        parked->serial = requests->serial;
        parked->size = request->size;
        memcpy(parked->request, request->mem, parked->size);
        TAILQ_INSERT_TAIL(&requests->parked, parked, link);
    }
    fuse_reply_none(req);
}

void requests_resume(struct mount *mount)
{
    struct requests *requests = &mount->requests;
    struct parked *next = TAILQ_FIRST(&requests->parked);

    requests->resume_soon = false;
    while (next) {
        struct parked *parked = next;
        const struct fuse_buf request = { .size = parked->size,
                                          .mem = parked->request };

        next = TAILQ_NEXT(parked, link);
        requests->serial = parked->serial;
        requests->resumed = parked;
        device_process(mount, &request);
        if (TAKE(requests->resumed)) {
            TAILQ_REMOVE(&requests->parked, parked, link);
            free(parked);
        }
    }
}

static void ready_store(struct job *job)
{
    struct error left_to_the_request;

    store_make_ready(job_mount(job)->store, &left_to_the_request);
}

static void store_readied(struct job *job)
{
    struct mount *mount = TAKE(job->owner);

    mount->requests.readied = mount->requests.arrivals;
}

/* A request waits once: on a full disk, the store is never ready. */
bool request_store_is_ready(struct mount *mount)
{
    struct requests *requests = &mount->requests;

    if (requests->serial <= requests->readied || store_is_ready(mount->store))
        return true;
    if (!requests->readying.owner) {
        requests->readying = (struct job){ .owner = mount,
                                           .run = ready_store,
                                           .finish = store_readied };
        pool_add(&mount->writers, &requests->readying);
    }
    return false;
}
