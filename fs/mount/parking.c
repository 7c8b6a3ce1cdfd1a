#include "fs/mount/parking.h"

#include "store/base/cleanup.h"

struct parked {
    TAILQ_ENTRY(parked) link;
    uint64_t serial;
    size_t size;
    uint64_t request[]; /* aligned as the kernel's structs are */
};

void request_handle(struct mount *mount)
{
    mount->requests.serial = ++mount->requests.arrivals;
    fuse_session_process_buf(mount->session, &mount->request);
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

    while (next) {
        struct parked *parked = next;
        const struct fuse_buf request = { .size = parked->size,
                                          .mem = parked->request };

        next = TAILQ_NEXT(parked, link);
        requests->serial = parked->serial;
        requests->resumed = parked;
        fuse_session_process_buf(mount->session, &request);
        if (TAKE(requests->resumed)) {
            TAILQ_REMOVE(&requests->parked, parked, link);
            free(parked);
        }
    }
}
