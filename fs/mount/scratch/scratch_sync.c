/* Making ordinary files safe from a power cut. A file's name is in its label,
 * so that syncs with its content. */
#include "fs/mount/reply.h"
#include "fs/mount/scratch/scratch.h"
#include "store/base/cleanup.h"

struct file_sync {
    struct job job;
    fuse_req_t req;
    struct buf serials;
    uint64_t replaced; /* removed afterwards; if 0, the store is synced then */
    int result;
};

static void sync_files(struct job *job)
{
    struct file_sync *sync = CONTAINER_OF(job, struct file_sync, job);
    const char *store_path = job_mount(job)->service->store_path;
    const uint64_t *serials = (const uint64_t *)(void *)sync->serials.data;

    for (size_t i = 0;
         i < sync->serials.size / sizeof *serials && sync->result == 0; i++)
        sync->result = ordinary_disk_sync(store_path, serials[i]);
    if (sync->result == 0 && sync->replaced)
        ordinary_disk_remove(store_path, sync->replaced);
}

/* Their directory may be new, too. */
static void files_synced(struct job *job)
{
    AUTO_FREE struct file_sync *sync = CONTAINER_OF(job, struct file_sync, job);

    buf_free(&sync->serials);
    if (sync->result < 0 || sync->replaced)
        fuse_reply_err(sync->req, -sync->result);
    else
        reply_synced(sync->req);
}

/* Syncs `first`, or with `siblings` all from it on; and which files there are.
 */
static void start(fuse_req_t req, const struct ordinary *first, bool siblings,
                  uint64_t replaced)
{
    struct file_sync *sync = calloc(1, sizeof *sync);

    if (!sync) {
        fuse_reply_err(req, ENOMEM);
        return;
    }
    for (const struct ordinary *file = first; file;
         file = siblings ? TAILQ_NEXT(file, sibling) : NULL)
        buf_add(&sync->serials, &file->label.serial, sizeof(uint64_t));
    buf_add(&sync->serials, &(uint64_t){ 0 }, sizeof(uint64_t));
    sync->job = (struct job){ .owner = mount_of(req),
                              .run = sync_files,
                              .finish = files_synced };
    sync->req = req;
    sync->replaced = replaced;
    sync->result = -sync->serials.failure;
    pool_add(&mount_of(req)->writers, &sync->job);
}

void scratch_sync_file(fuse_req_t req, const struct scratch *scratch)
{
    start(req, &scratch->file, false, 0);
}

void scratch_sync_directory(fuse_req_t req, const struct node *directory)
{
    const struct mount *mount = mount_of(req);

    if (mount->scratches.last_serial == 0)
        reply_synced(req);
    else
        start(req, ordinary_first_in(mount->service, node_id(directory)), true,
              0);
}

/* If the removal reached the disk first, a power cut would leave neither. */
void scratch_finish_move(fuse_req_t req, const struct scratch *scratch,
                         uint64_t replaced)
{
    if (replaced && !scratch->file.label.is_scratch) {
        start(req, &scratch->file, false, replaced);
        return;
    }
    if (replaced)
        ordinary_disk_remove(mount_of(req)->service->store_path, replaced);
    fuse_reply_err(req, 0);
}
