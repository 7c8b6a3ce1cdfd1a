/* A write to the file of an errand returns when that is done. It has the first
 * operand, and perhaps a NUL and the second, and then perhaps a newline. */
#include "fs/core/log.h"
#include "fs/files/errand.h"
#include "fs/mount/handle.h"

static int run(struct task *task)
{
    return errand_run(task->state, &task->err);
}

static int finish(struct task *task)
{
    AUTO_FREE struct errand *errand = task->state;
    AUTO_FREE char *text = errand->first;
    const char *name = errand->file->name;
    struct mount *mount = task->mount;

    mount->on_errand = false;
    if (errand->file->kind == ERRAND_RESTORE) /* owners and modes, too */
        NOTES_EACH (struct inode_note, note, &mount->notes, NOTE_INODE)
            inode_expire(mount, note->inode);
    if (task->result < 0) {
        if (request_is_repeated(mount) && mount_follows_death(mount))
            error_prefix(&task->err,
                         "the server died at it, and on the second try");

        log_error("%s: %s", name, task->err.text);
        return reply_refusal(mount, NULL, name, &task->err);
    }
    log_info("%s done: %s %s", name, text, errand->second);
    return reply_written(mount, errand->size);
}

static int take_errand(struct handle *handle, struct mount *mount)
{
    const struct fuse_write_in *in = request_input(mount);
    const char *data = (const char *)(in + 1);

    if (mount->on_errand || barrier_beneath(mount, handle->inode->node))
        return request_park(mount);

    struct errand *errand = g_new(struct errand, 1);
    char *text = g_malloc0(in->size + 2);

    memcpy(text, data, in->size - (in->size > 0 && data[in->size - 1] == '\n'));
    *errand = (struct errand){ mount->service, handle->inode->file, text,
                               strchr(text, '\0') + 1, in->size };
    mount->on_errand = true;
    return task_start(mount, WRITERS, run, finish, errand);
}

int errand_open(struct mount *mount, struct inode *inode)
{
    static const struct handle_type type = { .write = take_errand };

    return handle_reply(mount, handle_new(mount, &type, inode),
                        FOPEN_DIRECT_IO);
}
