/* Each request on a writer is a *step*, which moves its text on (text.h). A
 * step has up to three parts, and until the last is done the next steps are
 * parked: what needs no waiting, on the loop; the rest, on a worker; and a
 * sync, which serves all who wait for one. */
#include "fs/mount/write/writer.h"

#include <fcntl.h>

#include "fs/mount/barrier.h"
#include "fs/mount/parking.h"
#include "fs/mount/reply.h"
#include "fs/mount/succession/device.h"
#include "fs/mount/write/private_inode.h"
#include "fs/mount/write/step.h"
#include "fs/mount/write/text_note.h"
#include "store/base/cleanup.h"

struct writer {
    struct text text;
    struct step step;
    struct job job;
    struct syncing syncing;
    struct barrier barrier;
    LIST_ENTRY(writer) held_up; /* while its samples are on a worker */
};

static struct writer *writer_of(struct handle *handle)
{
    return CONTAINER_OF(handle, struct writer, text.handle);
}

static void perform_aside(struct job *job)
{
    struct writer *writer = CONTAINER_OF(job, struct writer, job);

    writer->step.result = step_perform(&writer->text, &writer->step);
}

/* ---- After it, on the loop ---- */

static bool is_for_any_metric(const struct text *text)
{
    return text->target.file->place == IN_CONTROL;
}

static void move_text_on(struct mount *mount, struct text *text,
                         struct step *step)
{
    if (step_takes_effect(step)) {
        if (text->sink.document && text_is_pending(text)) {
            text->took_effect = true;
            text->failure = step->result;
            text->handle.holds_up_restart |= step->result == 0;
        }
        text_settle(mount, text);
    } else if (step->kind != STEP_FLUSH) {
        if (step->result < 0 && text->sink.document)
            text_fail(text, step->result);
    } else if (text_is_pending(text) && mount->stopping) {
        text_fail(text, step->result = -ESHUTDOWN); /* no RELEASE may come */
    } else if (text_is_pending(text)) {
        text->state = TEXT_JUDGED;
    }
}

static void answer(struct writer *writer, const struct step *step)
{
    if (step->kind == STEP_WRITE && step->result == 0)
        fuse_reply_write(step->req, step->size);
    else if (step->kind == STEP_RESIZE && step->result == 0)
        reply_attributes(step->req, writer->text.handle.inode);
    else
        fuse_reply_err(step->req, -step->result);
}

/* Nobody waits for the answer to a RELEASE, but until then a successor would
 * repeat it. */
static void conclude(struct mount *mount, struct writer *writer)
{
    struct text *text = &writer->text;
    const struct step step = writer->step;

    writer->step.kind = STEP_NONE;
    if (step.kind == STEP_RELEASE) {
        handle_close(mount, &text->handle);
        fuse_reply_err(step.req, 0);
        return;
    }
    if (text->sink.document && step.hole + step.size > 0)
        text_note_piece(mount, text, step.hole, step.data, step.size);
    if (step.kind != STEP_FLUSH || text->state != TEXT_SETTLED)
        text_note_step(mount, text, step.unique, step.result);
    answer(writer, &step);
}

static void synced(struct job *job)
{
    struct writer *writer = CONTAINER_OF(job, struct writer, syncing.job);

    if (writer->syncing.result < 0)
        writer->step.result = writer->syncing.result;
    conclude(job->owner, writer);
}

static void performed(struct mount *mount, struct writer *writer)
{
    move_text_on(mount, &writer->text, &writer->step);

    barrier_set(mount, &writer->barrier,
                writer->text.state == TEXT_JUDGED ? BARRIER_POSSIBLE
                                                  : BARRIER_DOWN);

    /* Even after a refusal: the good lines beside a bad one are stored. */
    if (writer->step.syncs)
        syncing_start(mount, &writer->syncing, synced);
    else
        conclude(mount, writer);
}

static void performed_aside(struct job *job)
{
    struct writer *writer = CONTAINER_OF(job, struct writer, job);

    if (writer->text.sink.intake)
        LIST_REMOVE(writer, held_up);
    performed(job->owner, writer);
}

/* ---- Before it ---- */

static void hand_over(struct mount *mount, struct writer *writer)
{
    struct step *step = &writer->step;

    /* These may wait for a barrier, whose work must not wait for them. */
    const bool streams =
        step->kind == STEP_WRITE && is_for_any_metric(&writer->text);

    if (step->size > 0 &&
        !(step->data = device_keep_bytes(mount, step->data))) {
        text_fail(&writer->text, step->result = -ENOMEM);
        performed(mount, writer);
        return;
    }
    if (writer->text.sink.intake)
        LIST_INSERT_HEAD(&mount->held_up, writer, held_up);
    writer->job = (struct job){ .owner = mount,
                                .run = perform_aside,
                                .finish = performed_aside };
    pool_add(streams ? &mount->streamers : &mount->writers, &writer->job);
}

static void start(struct mount *mount, struct writer *writer, struct step step)
{
    struct text *text = &writer->text;

    /* The kernel leaves O_SYNC and O_DSYNC to us. */
    step.syncs = step.kind == STEP_SYNC ||
                 ((text->flags & O_DSYNC || mount_syncs_always(mount)) &&
                  step_stores(text, &step));
    if (step_takes_effect(&step) && text_is_pending(text))
        barrier_set(mount, &writer->barrier, BARRIER_AT_WORK);
    else if (step.kind != STEP_FLUSH)
        barrier_set(mount, &writer->barrier, BARRIER_DOWN);
    step.unique = request_unique(mount);
    writer->step = step;
    writer->step.result = step_try(text, &step);
    if (writer->step.result == -EWOULDBLOCK)
        hand_over(mount, writer);
    else
        performed(mount, writer);
}

/* However many write to a metric that is held up, they take one worker. */
static bool is_held_up(const struct mount *mount, const struct node *node)
{
    const struct writer *writer;

    LIST_FOREACH(writer, &mount->held_up, held_up)
    if (writer->barrier.node == node)
        return true;
    return false;
}

static bool must_wait(const struct mount *mount, const struct writer *writer,
                      enum step_kind kind)
{
    const struct text *text = &writer->text;

    if (writer->step.kind != STEP_NONE)
        return true;
    if (kind != STEP_WRITE && !text_is_pending(text))
        return kind == STEP_SYNC && barrier_beneath(mount, text->target.node);

    /* A stream's whole lines pass the barriers one by one. And a RELEASE that
     * was parked would not hold back the requests behind it. */
    if (is_for_any_metric(text))
        return kind == STEP_WRITE
                   ? barrier_at(mount, text->target.node)
                   : kind != STEP_RELEASE &&
                         barrier_beneath(mount, text->target.node);
    return barrier_at_child(mount, text->target.node, text->target.child,
                            strlen(text->target.child)) ||
           (kind != STEP_RELEASE && is_held_up(mount, text->target.node));
}

/* ---- The requests ---- */

static void was_read(struct job *job)
{
    struct step *step = &CONTAINER_OF(job, struct writer, job)->step;
    AUTO_FREE char *data = step->room;

    step->kind = STEP_NONE;
    if (step->result < 0)
        fuse_reply_err(step->req, -step->result);
    else
        fuse_reply_buf(step->req, data, step->size);
}

/* The kernel knows the size, and asks for nothing past the last page. */
static void read_step(struct handle *handle, fuse_req_t req, size_t size,
                      uint64_t offset, bool may_block)
{
    struct writer *writer = writer_of(handle);
    struct error err;
    char *data;

    (void)may_block;
    if (!text_is_mapped(&writer->text)) {
        fuse_reply_buf(req, NULL, 0);
    } else if (writer->step.kind != STEP_NONE) {
        request_park(req);
    } else if (text_admit_read(mount_of(req), &writer->text, size, &err) < 0) {
        reply_refusal(req, writer->text.target.node,
                      writer->text.target.file->name, &err);
    } else if (!(data = malloc(size))) {
        fuse_reply_err(req, ENOMEM);
    } else {
        writer->step = (struct step){ STEP_READ, req, .size = size,
                                      .hole = offset, .room = data };
        writer->job = (struct job){ .owner = mount_of(req),
                                    .run = perform_aside,
                                    .finish = was_read };
        pool_add(&mount_of(req)->writers, &writer->job);
    }
}

/* Answers a step that a predecessor did, and died before it could say so. */
static bool was_done(struct writer *writer, struct step step)
{
    if (!text_note_has_result(mount_of(step.req), &writer->text, &step.result))
        return false;
    answer(writer, &step);
    return true;
}

static void show_size(const struct text *text)
{
    if (text->handle.inode->kind == INODE_PRIVATE && !text->target.in_place)
        private_inode_of(text->handle.inode)->size = text->written;
}

/* Starts a step that adds to the text, at `offset`. */
static void extend(struct writer *writer, struct step step, uint64_t offset)
{
    struct mount *mount = mount_of(step.req);
    struct text *text = &writer->text;
    AUTO(buf_free) struct buf given = { 0 };
    struct error err;

    /* A refusal is final: what follows a gap could be misunderstood. */
    if (text_begin(mount, text, &given, &err) < 0 ||
        text_admit(mount, text, step.data, step.size, offset, &step.hole,
                   &err) < 0) {
        text_fail(text, error_result(&err));
        text_note_step(mount, text, request_unique(mount), text->failure);
        barrier_set(mount, &writer->barrier, BARRIER_DOWN);
        reply_refusal(step.req, text->target.node, text->target.file->name,
                      &err);
        return;
    }
    if (given.size > 0)
        text_note_piece(mount, text, 0, given.data, given.size);
    show_size(text);
    start(mount, writer, step);
}

static void write_step(struct handle *handle, fuse_req_t req, const char *data,
                       size_t size, uint64_t offset)
{
    struct writer *writer = writer_of(handle);

    if (was_done(writer, (struct step){ STEP_WRITE, req, .size = size }))
        return;
    if (must_wait(mount_of(req), writer, STEP_WRITE))
        request_park(req);
    else if (writer->text.state == TEXT_FAILED)
        fuse_reply_err(req, -writer->text.failure);
    else
        extend(writer,
               (struct step){ STEP_WRITE, req, .data = data, .size = size },
               offset);
}

static void resize_step(struct handle *handle, fuse_req_t req, uint64_t size)
{
    struct writer *writer = writer_of(handle);

    if (must_wait(mount_of(req), writer, STEP_RESIZE))
        request_park(req);
    else if (writer->text.state == TEXT_FAILED)
        fuse_reply_err(req, -writer->text.failure);
    else if (size == writer->text.written ||
             (writer->text.written == 0 && !text_is_mapped(&writer->text)))
        reply_attributes(req, handle->inode); /* only a way to make room */
    else
        extend(writer, (struct step){ STEP_RESIZE, .req = req }, size);
}

static void closing_step(struct handle *handle, fuse_req_t req,
                         enum step_kind kind)
{
    struct mount *mount = mount_of(req);

    if (was_done(writer_of(handle), (struct step){ kind, .req = req }))
        return;
    if (must_wait(mount, writer_of(handle), kind)) {
        if (kind == STEP_RELEASE &&
            writer_of(handle)->barrier.state == BARRIER_POSSIBLE)
            barrier_set(mount, &writer_of(handle)->barrier, BARRIER_DUE);
        request_park(req);
        return;
    }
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
    if (writer_of(handle)->text.state == TEXT_JUDGED)
        sink_finish(&writer_of(handle)->text.sink);
}

static void resume_writer(struct handle *handle, struct mount *mount,
                          bool after_death)
{
    struct writer *writer = writer_of(handle);

    (void)after_death;
    text_resume(mount, &writer->text);
    show_size(&writer->text);
    if (writer->text.state == TEXT_JUDGED)
        barrier_set(mount, &writer->barrier, BARRIER_POSSIBLE);
}

static void close_writer(struct handle *handle, struct mount *mount)
{
    barrier_set(mount, &writer_of(handle)->barrier, BARRIER_DOWN);
    text_close(&writer_of(handle)->text);
    if (handle->inode->kind == INODE_PRIVATE)
        private_inode_hand_down(mount, private_inode_of(handle->inode));
    free(writer_of(handle));
}

int writer_open(fuse_req_t req, struct inode *inode,
                const struct target *target, struct fuse_file_info *info,
                struct error *err)
{
    static const struct handle_type type = {
        .read = read_step,
        .write = write_step,
        .resize = resize_step,
        .flush = flush_step,
        .sync = sync_step,
        .release = release_step,
        .orphan = orphan_writer,
        .lasts = true,
        .resume = resume_writer,
        .close = close_writer,
    };
    AUTO_FREE struct writer *writer = calloc(1, sizeof *writer);

    if (!writer)
        return error_no_memory(err);
    if (text_open(req, &writer->text, target, info->flags, err) < 0)
        return error_result(err);

    const bool mapped = text_is_mapped(&writer->text);

    writer->barrier = barrier_for(&writer->text.target);
    handle_init(req, &writer->text.handle, &type, inode, info);
    show_size(&writer->text);
    if (writer->text.sink.intake)
        intake_follow(writer->text.sink.intake,
                      &writer->text.handle.note->progress);
    handle_hold(mount_of(req), &TAKE(writer)->text.handle, OPEN_DOCUMENTS,
                target->file->input == INPUT_DOCUMENT);
    if (inode->kind == INODE_PRIVATE)
        private_inode_of(inode)->stands_in = false;
    info->direct_io = !mapped;
    return 0;
}
