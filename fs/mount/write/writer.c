/* Each request on a writer is a *step*, which moves its text on (text.h). A
 * quick step runs on the loop. Any other goes to a worker, and until it is back
 * the writer's next steps are parked. */
#include "fs/mount/write/writer.h"

#include <fcntl.h>

#include "fs/mount/barrier.h"
#include "fs/mount/parking.h"
#include "fs/mount/reply.h"
#include "fs/mount/write/private_inode.h"
#include "fs/mount/write/text.h"
#include "store/base/cleanup.h"

#define QUICK_BYTES (16 * KIB)

/* Each line of a stream may have a metric to load or make. */
#define QUICK_STREAM_BYTES 256

struct step {
    enum step_kind {
        STEP_NONE, /* the writer is idle */
        STEP_WRITE,
        STEP_RESIZE,
        STEP_FLUSH,
        STEP_SYNC,
        STEP_RELEASE,
    } kind;
    fuse_req_t req;
    const char *data;
    size_t size;
    uint64_t hole; /* zeros that come before the data */
    bool syncs;
    int result;
    char *copy; /* of the data, for a worker */
};

struct writer {
    struct handle handle;
    struct text text;
    struct step step;
    struct job job;
    struct barrier barrier; /* while the text takes effect on a worker */
};

static struct writer *writer_of(struct handle *handle)
{
    return CONTAINER_OF(handle, struct writer, handle);
}

static bool takes_effect(const struct step *step)
{
    return step->kind == STEP_SYNC || step->kind == STEP_RELEASE;
}

/* ---- Doing a step, on either thread ---- */

/* `cp` seeks over the holes of a sparse file, as whisper's often are. */
static int write_hole(struct sink *sink, uint64_t hole)
{
    static const char zeros[16 * KIB];
    int result = 0;

    while (hole > 0 && result == 0) {
        const size_t size = hole < sizeof zeros ? (size_t)hole : sizeof zeros;

        result = sink_write(sink, zeros, size);
        hole -= size;
    }
    return result;
}

static int perform(struct text *text, const struct step *step)
{
    const int result = text->state == TEXT_FAILED
                           ? text->failure
                           : write_hole(&text->sink, step->hole);

    if (result < 0 || step->kind == STEP_RESIZE)
        return result;
    if (step->kind == STEP_WRITE)
        return sink_write(&text->sink, step->data, step->size);
    return step->kind == STEP_FLUSH ? sink_judge(&text->sink)
                                    : sink_finish(&text->sink);
}

static void perform_aside(struct job *job)
{
    struct writer *writer = CONTAINER_OF(job, struct writer, job);
    struct error err;

    writer->step.result = perform(&writer->text, &writer->step);

    /* Even after a refusal: the good lines beside a bad one are stored. */
    if (writer->step.syncs && store_sync(job_mount(job)->store, &err) < 0)
        writer->step.result = error_result(&err);
}

/* ---- After it, on the loop ---- */

/* Returns the result to reply with. */
static int move_text_on(struct mount *mount, struct text *text,
                        const struct step *step)
{
    if (takes_effect(step)) {
        text_settle(mount, text);
    } else if (step->kind != STEP_FLUSH) {
        if (step->result < 0 && text->sink.document)
            text_fail(text, step->result);
    } else if (text_is_pending(text) && mount->stopping) {
        text_fail(text, -ESHUTDOWN); /* no RELEASE may come */
        return text->failure;
    } else if (text_is_pending(text)) {
        text->state = TEXT_JUDGED;
    }
    return step->result;
}

static void conclude(struct mount *mount, struct writer *writer)
{
    const struct step step = writer->step;
    const int result = move_text_on(mount, &writer->text, &step);

    free(step.copy);
    writer->step.kind = STEP_NONE;
    writer->handle.owes = writer->text.state == TEXT_JUDGED;
    if (step.kind == STEP_RELEASE)
        handle_close(mount, &writer->handle);
    else if (step.kind == STEP_WRITE && result == 0)
        fuse_reply_write(step.req, step.size);
    else if (step.kind == STEP_RESIZE && result == 0)
        reply_attributes(step.req, writer->handle.inode);
    else
        fuse_reply_err(step.req, -result);
}

static void conclude_job(struct job *job)
{
    struct writer *writer = CONTAINER_OF(job, struct writer, job);

    if (takes_effect(&writer->step))
        barrier_lower(&writer->barrier);
    conclude(job->owner, writer);
}

/* ---- Before it ---- */

static bool is_for_any_metric(const struct text *text)
{
    return text->target.file->place == IN_CONTROL;
}

/* Whether the step ends with samples or a document in the store. */
static bool stores(const struct text *text, const struct step *step)
{
    return takes_effect(step) ? text_is_pending(text)
                              : step->kind == STEP_WRITE && text->sink.intake;
}

static bool is_quick(const struct mount *mount, const struct text *text,
                     const struct step *step)
{
    if (step->syncs || step->size > QUICK_BYTES || step->hole > 0)
        return false;
    if (text->sink.intake) /* a line may name a metric that is changing */
        return !stores(text, step) || !is_for_any_metric(text) ||
               (step->size <= QUICK_STREAM_BYTES &&
                LIST_EMPTY(&mount->barriers));
    if (!text_is_pending(text) ||
        (text->state == TEXT_JUDGED && step->kind == STEP_FLUSH))
        return true;

    /* A first definition has no history to carry over. */
    return text->target.file->kind == DOCUMENT_DEFINITION &&
           text->written <= QUICK_BYTES &&
           (step->kind == STEP_WRITE ||
            !mount_stat(mount, text->target.node).is_metric);
}

static void hand_over(struct mount *mount, struct writer *writer)
{
    struct step *step = &writer->step;

    if (step->size > 0) {
        step->copy = malloc(step->size);
        if (!step->copy) {
            text_fail(&writer->text, step->result = -ENOMEM);
            conclude(mount, writer);
            return;
        }
        step->data = memcpy(step->copy, step->data, step->size);
    }
    if (takes_effect(step))
        barrier_raise(mount, &writer->barrier, &writer->text.target);
    writer->job = (struct job){ .owner = mount,
                                .run = perform_aside,
                                .finish = conclude_job };
    pool_add(&mount->writers, &writer->job);
}

static void start(struct mount *mount, struct writer *writer, struct step step)
{
    struct text *text = &writer->text;

    /* The kernel leaves O_SYNC and O_DSYNC to us. */
    step.syncs = step.kind == STEP_SYNC ||
                 ((text->flags & O_DSYNC || mount_syncs_always(mount)) &&
                  stores(text, &step));
    writer->step = step;
    if (is_quick(mount, text, &step)) {
        writer->step.result = perform(text, &step);
        conclude(mount, writer);
    } else {
        hand_over(mount, writer);
    }
}

static bool must_wait(const struct mount *mount, const struct writer *writer,
                      enum step_kind kind)
{
    const struct text *text = &writer->text;

    if (writer->step.kind != STEP_NONE)
        return true;
    if (kind == STEP_RELEASE && !text_is_pending(text))
        return false;
    if (!is_for_any_metric(text))
        return barrier_at(mount, text->target.node);

    /* Parked, a RELEASE would not hold back the requests behind it. */
    return kind != STEP_RELEASE && barrier_beneath(mount, text->target.node);
}

/* ---- The requests ---- */

/* Starts a step that adds to the text, at `offset`. */
static void extend(struct writer *writer, struct step step, uint64_t offset)
{
    struct mount *mount = mount_of(step.req);
    struct text *text = &writer->text;
    struct error err;

    /* A refusal is final: what follows a gap could be misunderstood. */
    if (text_admit(mount, text, step.data, step.size, offset, &step.hole,
                   &err) < 0) {
        text_fail(text, error_result(&err));
        writer->handle.owes = false;
        reply_refusal(step.req, text->target.node, text->target.file->name,
                      &err);
        return;
    }
    if (writer->handle.inode->kind == INODE_PRIVATE)
        private_inode_of(writer->handle.inode)->size = text->written;
    start(mount, writer, step);
}

static void write_step(struct handle *handle, fuse_req_t req, const char *data,
                       size_t size, uint64_t offset)
{
    struct writer *writer = writer_of(handle);

    if (must_wait(mount_of(req), writer, STEP_WRITE))
        request_park(req);
    else if (writer->text.state == TEXT_FAILED)
        fuse_reply_err(req, -writer->text.failure);
    else
        extend(writer, (struct step){ STEP_WRITE, req, data, .size = size },
               offset);
}

static void resize_step(struct handle *handle, fuse_req_t req, uint64_t size)
{
    struct writer *writer = writer_of(handle);

    if (must_wait(mount_of(req), writer, STEP_RESIZE))
        request_park(req);
    else if (writer->text.state == TEXT_FAILED)
        fuse_reply_err(req, -writer->text.failure);
    else if (writer->text.written == 0 || size == writer->text.written)
        reply_attributes(req, handle->inode); /* only a way to make room */
    else
        extend(writer, (struct step){ STEP_RESIZE, .req = req }, size);
}

static void closing_step(struct handle *handle, fuse_req_t req,
                         enum step_kind kind)
{
    struct mount *mount = mount_of(req);

    if (must_wait(mount, writer_of(handle), kind)) {
        request_park(req);
        return;
    }
    if (kind == STEP_RELEASE)
        fuse_reply_err(TAKE(req), 0);
    start(mount, writer_of(handle), (struct step){ kind, .req = req });
}

static void flush_step(struct handle *handle, fuse_req_t req)
{
    closing_step(handle, req, STEP_FLUSH);
}

static void sync_step(struct handle *handle, fuse_req_t req)
{
    closing_step(handle, req, STEP_SYNC);
}

static void release_step(struct handle *handle, fuse_req_t req)
{
    closing_step(handle, req, STEP_RELEASE);
}

static void orphan_writer(struct handle *handle)
{
    sink_finish(&writer_of(handle)->text.sink);
}

static void close_writer(struct handle *handle, struct mount *mount)
{
    text_close(mount, &writer_of(handle)->text);
    if (handle->inode->kind == INODE_PRIVATE)
        private_inode_hand_down(mount, private_inode_of(handle->inode));
    free(writer_of(handle));
}

int writer_open(fuse_req_t req, struct inode *inode,
                const struct target *target, struct fuse_file_info *info,
                struct error *err)
{
    static const struct handle_type type = {
        .write = write_step,
        .resize = resize_step,
        .flush = flush_step,
        .sync = sync_step,
        .release = release_step,
        .orphan = orphan_writer,
        .close = close_writer,
    };
    AUTO_FREE struct writer *writer = calloc(1, sizeof *writer);

    if (!writer)
        return error_no_memory(err);
    if (text_open(req, &writer->text, target, info->flags, err) < 0)
        return error_result(err);
    handle_init(mount_of(req), &TAKE(writer)->handle, &type, inode, info);
    if (inode->kind == INODE_PRIVATE)
        private_inode_of(inode)->stands_in = false;
    info->direct_io = true;
    return 0;
}
