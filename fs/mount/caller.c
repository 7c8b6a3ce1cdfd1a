#include "fs/mount/caller.h"

#include <stdio.h>

#include "fs/mount/handle.h"
#include "fs/mount/succession/device.h"
#include "store/base/cleanup.h"

enum {
    USUAL_GROUPS = 32
};

/* As fuse_req_getgroups(). A file that is opened again has those of its note.
 */
static int get_groups(fuse_req_t req, int room, gid_t *groups)
{
    struct mount *mount = mount_of(req);
    struct handles *handles = &mount->handles;

    if (handles->reopening) {
        const struct groups_note *kept =
            note_at(&mount->notes, handles->reopening->groups);
        const int count = kept ? (int)(kept->size / sizeof *groups) : 0;

        if (kept && count <= room)
            memcpy(groups, kept->groups, (size_t)kept->size);
        return count;
    }

    const int count = fuse_req_getgroups(req, room, groups);

    buf_clear(&handles->groups);
    if (count > 0 && count <= room)
        buf_add(&handles->groups, groups, (size_t)count * sizeof *groups);
    handles->groups_unique = request_unique(mount);
    return count;
}

struct credentials *caller_credentials(fuse_req_t req)
{
    const struct fuse_ctx *context = fuse_req_ctx(req);

    for (int room = USUAL_GROUPS;;) {
        struct credentials *who =
            malloc(sizeof *who + (size_t)room * sizeof(gid_t));

        if (!who)
            return NULL;

        gid_t *groups = (gid_t *)(who + 1);
        const int count = context->uid ? get_groups(req, room, groups) : 0;

        /* Groups that cannot be read give no rights. */
        *who = (struct credentials){ context->uid, context->gid,
                                     count > 0 ? (size_t)count : 0, groups };
        if (count <= room)
            return who;
        free(who);
        room = count;
    }
}

int caller_access(fuse_req_t req, const struct node *node, int rights)
{
    AUTO_FREE struct credentials *who = caller_credentials(req);

    return who ? store_access(mount_of(req)->store, node, who, rights)
               : -ENOMEM;
}

struct ownership caller_ownership(fuse_req_t req, const struct node *directory,
                                  mode_t mode)
{
    const struct fuse_ctx *context = fuse_req_ctx(req);
    const struct ownership above = mount_stat(mount_of(req), directory).owner;
    struct ownership owner = { context->uid, context->gid, mode & 07777 };

    if (above.mode & S_ISGID) {
        owner.gid = above.gid;
        if (S_ISDIR(mode))
            owner.mode |= S_ISGID;
    }
    return owner;
}

pid_t caller_process(fuse_req_t req)
{
    static const char field[] = "Tgid:";
    pid_t process = fuse_req_ctx(req)->pid;
    char text[128];

    snprintf(text, sizeof text, "/proc/%d/status", (int)process);

    FILE *status = fopen(text, "re");

    if (!status)
        return process;
    while (fgets(text, sizeof text, status)) {
        if (strncmp(text, field, sizeof field - 1) == 0) {
            process = (pid_t)strtol(text + sizeof field - 1, NULL, 10);
            break;
        }
    }
    fclose(status);
    return process;
}

int caller_open_sink(fuse_req_t req, const struct target *target,
                     struct sink *out, struct error *err)
{
    struct service *service = mount_of(req)->service;
    const struct fuse_ctx *context = fuse_req_ctx(req);
    const struct credentials user = { .uid = context->uid,
                                      .gid = context->gid };

    /* The kernel has checked the rights, so spare each `echo` the groups. */
    if (target->file->place != IN_CONTROL)
        return sink_open(service, target, &user, out, err);

    AUTO_FREE struct credentials *who = caller_credentials(req);

    return who ? sink_open(service, target, who, out, err)
               : error_no_memory(err);
}
