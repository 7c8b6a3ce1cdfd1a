#include "fs/mount/read/revisit.h"

#include "fs/mount/caller.h"

/* Any later, and want of memory may be why the kernel forgot. */
#define REVISIT_PATIENCE_USEC 100000

void revisit_expect(fuse_req_t req, struct rendering *rendering)
{
    struct mount *mount = mount_of(req);
    const struct virtual_file *file = rendering->inode.file;

    if ((file->source == FROM_TREE || file->source == FROM_SQL) &&
        rendering->displaces && rendering->asked_by == mount->requests.serial &&
        !caller_is_unseen(req))
        mount->revisit = (struct revisit){
            .thread = fuse_req_ctx(req)->pid,
            .unforgotten = &rendering->inode,
            .first = mount->requests.serial,
            .deadline = mount_uptime() + REVISIT_PATIENCE_USEC,
        };
    rendering->displaces = false; /* the revisit is not to expect another */
}

void revisit_note_forget(struct mount *mount, const struct inode *inode,
                         uint64_t lookups)
{
    struct revisit *revisit = &mount->revisit;

    if (inode == revisit->unforgotten && lookups == inode->note->lookups)
        revisit->unforgotten = NULL;
}

bool revisit_must_wait(fuse_req_t req)
{
    struct requests *requests = &mount_of(req)->requests;
    struct revisit *revisit = &mount_of(req)->revisit;

    if (!revisit->first ||
        (requests->resumed && requests->serial != revisit->second))
        return false;

    const bool is_due = revisit->thread == fuse_req_ctx(req)->pid &&
                        mount_uptime() < revisit->deadline;

    if (is_due && revisit->unforgotten && !revisit->second) {
        revisit->second = requests->serial;
        requests->resume_soon = true;
        return true;
    }
    if (is_due && !revisit->unforgotten)
        requests->serial = revisit->first;
    *revisit = (struct revisit){ 0 };
    return false;
}
