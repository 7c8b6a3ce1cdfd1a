/* Each request on a writer is a *step*. A quick step runs on the loop, and any
 * other on a worker; the writer is then busy, and its next step is parked.
 *
 * FLUSH comes at every close of every descriptor, so it only judges. RELEASE
 * and fsync make the text take effect, and on a worker they are changes in the
 * sense of barrier.h. */
#include "fs/mount/write/writer.h"

#include <fcntl.h>

#include "fs/mount/mount.h"
#include "fs/mount/reply.h"
#include "store/base/cleanup.h"

/* Limits on all open files together. */
#define MAX_OPEN_DOCUMENTS 1024
#define MAX_DOCUMENT_BYTES (2 * GIB) /* beside those of the one that writes */
#define MAX_LINE_BYTES (64 * MIB)

#define KEPT_LINE_BYTES (64 * KIB) /* an intake keeps no more of one line */
#define QUICK_BYTES (16 * KIB)

/* Each line of a stream may have a metric to load or make. */
#define QUICK_STREAM_BYTES 256

enum step {
    STEP_WRITE,
    STEP_RESIZE,
    STEP_FLUSH,
    STEP_SYNC,
    STEP_RELEASE,
};

struct writer {
    struct handle handle;
    struct target target;
    struct sink sink;
    uint64_t written; /* to the sink */
    size_t line;      /* bytes since the last newline */
    int failure;      /* final: every later step fails the same way */
    int verdict;      /* on a document, if judged */
    bool appends, truncates;
    bool durable; /* O_SYNC or O_DSYNC, which the kernel leaves to us */
    bool judged;  /* since the last write */
    bool pending; /* a document has been written to since it took effect */

    /* The step in progress. */
    enum step step;
    fuse_req_t req;
    const char *data;
    size_t size;
    uint64_t hole; /* zeros that come before the data */
    int result;

    /* While it is on a worker. */
    bool busy, syncs;
    char *copy;
    struct job job;
    struct barrier barrier;
};

static struct writer *writer_of(struct handle *handle)
{
    return CONTAINER_OF(handle, struct writer, handle);
}

static bool takes_effect(enum step step)
{
    return step == STEP_SYNC || step == STEP_RELEASE;
}

static bool has_work_left(const struct writer *writer)
{
    return writer->sink.intake ? writer->line > 0 : writer->pending;
}

/* ---- Doing a step, on either thread ---- */

/* `cp` seeks over the holes of a sparse file, as whisper's often are. */
static int write_hole(struct writer *writer)
{
    static const char zeros[16 * KIB];
    int result = 0;

    while (writer->hole > 0 && result == 0) {
        const size_t size =
            writer->hole < sizeof zeros ? (size_t)writer->hole : sizeof zeros;

        result = sink_write(&writer->sink, zeros, size);
        writer->hole -= size;
    }
    return result;
}

static int perform(struct writer *writer)
{
    const int result = writer->failure ? writer->failure : write_hole(writer);

    if (result < 0 || writer->step == STEP_RESIZE)
        return result;
    if (writer->step == STEP_WRITE)
        return sink_write(&writer->sink, writer->data, writer->size);
    return writer->step == STEP_FLUSH ? sink_judge(&writer->sink)
                                      : sink_finish(&writer->sink);
}

static void perform_aside(struct job *job)
{
    struct writer *writer = CONTAINER_OF(job, struct writer, job);
    struct error err;

    writer->result = perform(writer);

    /* Even after a refusal: the good lines beside a bad one are stored. */
    if (writer->syncs && store_sync(job_mount(job)->store, &err) < 0)
        writer->result = error_result(&err);
}

/* ---- Before and after it, on the loop ---- */

static void conclude(struct mount *mount, struct writer *writer)
{
    if (writer->step == STEP_RELEASE) {
        handle_close(mount, &writer->handle);
        return;
    }
    writer->judged = writer->step != STEP_WRITE && writer->step != STEP_RESIZE;
    writer->handle.owes =
        writer->step == STEP_FLUSH && !writer->failure && has_work_left(writer);
    if (writer->handle.owes && mount->stopping) { /* no RELEASE may come */
        writer->handle.owes = false;
        writer->result = writer->failure = -ESHUTDOWN;
    }
    writer->verdict = writer->result;
    if (writer->sink.document && !writer->judged)
        writer->failure = writer->result;
    if (writer->result < 0 || writer->judged)
        fuse_reply_err(writer->req, -writer->result);
    else if (writer->step == STEP_WRITE)
        fuse_reply_write(writer->req, writer->size);
    else
        reply_attributes(writer->req, writer->handle.inode);
}

static void conclude_job(struct job *job)
{
    struct writer *writer = CONTAINER_OF(job, struct writer, job);

    writer->busy = false;
    free(TAKE(writer->copy));
    if (takes_effect(writer->step))
        barrier_lower(&writer->barrier);
    conclude(job->owner, writer);
}

static bool is_for_any_metric(const struct writer *writer)
{
    return writer->target.file->place == IN_CONTROL;
}

static bool must_wait(const struct mount *mount, const struct writer *writer,
                      enum step step)
{
    if (writer->busy)
        return true;
    if (step == STEP_RELEASE && !has_work_left(writer))
        return false;
    if (!is_for_any_metric(writer))
        return barrier_at(&mount->order, writer->target.node);

    /* Parked, a RELEASE would not hold back the requests behind it. */
    return step != STEP_RELEASE && barrier_beneath(mount, writer->target.node);
}

/* Whether the step ends with samples or a document in the store. */
static bool stores(const struct writer *writer)
{
    if (takes_effect(writer->step))
        return has_work_left(writer);
    return writer->step == STEP_WRITE && writer->sink.intake;
}

static bool is_quick(const struct mount *mount, const struct writer *writer)
{
    const struct target *target = &writer->target;

    if (writer->syncs || writer->size > QUICK_BYTES || writer->hole > 0)
        return false;
    if (writer->sink.intake) /* a line may name a metric that is changing */
        return !stores(writer) || !is_for_any_metric(writer) ||
               (writer->size <= QUICK_STREAM_BYTES &&
                LIST_EMPTY(&mount->order.barriers));
    if (!writer->pending)
        return true;

    /* A first definition has no history to carry over. */
    return target->file->kind == DOCUMENT_DEFINITION &&
           writer->written <= QUICK_BYTES &&
           (writer->step == STEP_WRITE ||
            !mount_stat(mount, target->node).is_metric);
}

static void hand_over(struct mount *mount, struct writer *writer)
{
    const struct target *target = &writer->target;

    if (writer->size > 0) {
        writer->copy = malloc(writer->size);
        if (!writer->copy) {
            writer->result = writer->failure = -ENOMEM;
            conclude(mount, writer);
            return;
        }
        writer->data = memcpy(writer->copy, writer->data, writer->size);
    }
    if (takes_effect(writer->step))
        barrier_raise(&mount->order, &writer->barrier,
                      is_for_any_metric(writer) ? NULL : target->node,
                      target->child[0] ? target->child : NULL);
    writer->busy = true;
    writer->job = (struct job){ .owner = mount,
                                .run = perform_aside,
                                .finish = conclude_job };
    pool_add(&mount->writers, &writer->job);
}

static void set_line(struct mount *mount, struct writer *writer, size_t line)
{
    mount->handles.line_bytes -= writer->line;
    writer->line = line < KEPT_LINE_BYTES ? line : KEPT_LINE_BYTES;
    mount->handles.line_bytes += writer->line;
}

static void start(struct mount *mount, struct writer *writer)
{
    writer->syncs =
        writer->step == STEP_SYNC ||
        ((writer->durable || mount_syncs_always(mount)) && stores(writer));

    const bool quick = is_quick(mount, writer);

    if (takes_effect(writer->step)) {
        writer->pending = false;
        set_line(mount, writer, 0);
    }
    if (quick) {
        writer->result = perform(writer);
        conclude(mount, writer);
    } else {
        hand_over(mount, writer);
    }
}

/* False if the request has been parked. */
static bool begin(struct writer *writer, fuse_req_t req, enum step step)
{
    if (must_wait(mount_of(req), writer, step)) {
        request_park(mount_of(req), req);
        return false;
    }
    writer->step = step;
    writer->req = req;
    writer->size = 0;
    writer->hole = 0;
    return true;
}

/* ---- What may be written ---- */

static int admit_lines(struct mount *mount, struct writer *writer,
                       struct error *err)
{
    const char *newline = memrchr(writer->data, '\n', writer->size);
    const size_t line =
        newline ? (size_t)(writer->data + writer->size - newline - 1)
                : writer->line + writer->size;

    if (line > writer->line && mount->handles.line_bytes > MAX_LINE_BYTES)
        return error_set(err, ENOBUFS,
                         "open files hold over 64 MiB of unfinished lines: end "
                         "each write with a newline");
    set_line(mount, writer, line);
    return 0;
}

/* `>>` adds to the definition that is there. */
static int begin_with_definition(struct mount *mount, struct writer *writer,
                                 struct error *err)
{
    AUTO(definition_releasep)
    const struct definition *definition =
        store_definition(mount->store, writer->target.node);
    AUTO(buf_free) struct buf text = { 0 };

    if (!definition)
        return 0;
    blueprint_format(definition, &text);
    if (buf_check(&text, err) < 0)
        return error_result(err);

    const int result = sink_write(&writer->sink, text.data, text.size);

    return result < 0 ? error_system(err, -result, "append") : 0;
}

static int admit_document(struct mount *mount, struct writer *writer,
                          uint64_t offset, struct error *err)
{
    if (writer->appends)
        offset = writer->written;
    if (offset < writer->written)
        return error_set(err, ESPIPE,
                         "a document is written once, from start to end");
    if (offset - writer->written > MAX_METRIC_BYTES)
        return error_set(err, EFBIG, "the file has a hole of over 1 GiB");
    if (mount->handles.document_bytes - writer->written > MAX_DOCUMENT_BYTES)
        return error_set(err, ENOBUFS,
                         "other open documents hold over 2 GiB: try again "
                         "when they are closed");
    if (writer->appends && !writer->truncates && writer->written == 0 &&
        writer->target.file->kind == DOCUMENT_DEFINITION &&
        begin_with_definition(mount, writer, err) < 0)
        return error_result(err);
    writer->hole = offset - writer->written;
    writer->written += writer->hole + writer->size;
    mount->handles.document_bytes += writer->hole + writer->size;
    writer->pending = true;
    if (writer->handle.inode->kind == INODE_PRIVATE)
        private_inode_of(writer->handle.inode)->size = writer->written;
    return 0;
}

/* It is final: what follows a gap could be taken for other than was meant. */
static void refuse(struct writer *writer, const struct error *err)
{
    writer->failure = error_result(err);
    writer->handle.owes = false;
    reply_refusal(writer->req, writer->target.node, writer->target.file->name,
                  err);
}

/* ---- The requests ---- */

static void write_step(struct handle *handle, fuse_req_t req, const char *data,
                       size_t size, uint64_t offset)
{
    struct mount *mount = mount_of(req);
    struct writer *writer = writer_of(handle);
    struct error err;

    if (!begin(writer, req, STEP_WRITE))
        return;
    writer->data = data;
    writer->size = size;
    if (writer->failure)
        fuse_reply_err(req, -writer->failure);
    else if (writer->sink.intake ? admit_lines(mount, writer, &err)
                                 : admit_document(mount, writer, offset, &err))
        refuse(writer, &err);
    else
        start(mount, writer);
}

static void resize_step(struct handle *handle, fuse_req_t req, uint64_t size)
{
    struct mount *mount = mount_of(req);
    struct writer *writer = writer_of(handle);
    struct error err;

    if (!begin(writer, req, STEP_RESIZE))
        return;

    /* Before the first write it is only a way to make room. */
    if (writer->failure)
        fuse_reply_err(req, -writer->failure);
    else if (writer->written == 0 || size == writer->written)
        reply_attributes(req, handle->inode);
    else if (admit_document(mount, writer, size, &err) < 0)
        refuse(writer, &err);
    else
        start(mount, writer);
}

static void flush_step(struct handle *handle, fuse_req_t req)
{
    struct mount *mount = mount_of(req);
    struct writer *writer = writer_of(handle);

    if (!begin(writer, req, STEP_FLUSH))
        return;
    if (writer->sink.document && writer->judged && !writer->failure)
        fuse_reply_err(req, -writer->verdict);
    else
        start(mount, writer);
}

static void sync_step(struct handle *handle, fuse_req_t req)
{
    if (begin(writer_of(handle), req, STEP_SYNC))
        start(mount_of(req), writer_of(handle));
}

static void release_step(struct handle *handle, fuse_req_t req)
{
    struct mount *mount = mount_of(req);

    if (begin(writer_of(handle), req, STEP_RELEASE)) {
        fuse_reply_err(req, 0);
        start(mount, writer_of(handle));
    }
}

static void orphan_writer(struct handle *handle)
{
    sink_finish(&writer_of(handle)->sink);
}

static void close_writer(struct handle *handle, struct mount *mount)
{
    struct writer *writer = writer_of(handle);

    set_line(mount, writer, 0);
    mount->handles.documents -= writer->sink.document != NULL;
    mount->handles.document_bytes -= writer->written;
    sink_close(&writer->sink);
    target_free(&writer->target);
    free(writer);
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
    struct mount *mount = mount_of(req);
    AUTO_FREE struct writer *writer = calloc(1, sizeof *writer);

    if (!writer)
        return error_no_memory(err);
    if (target->file->input == INPUT_DOCUMENT &&
        mount->handles.documents == MAX_OPEN_DOCUMENTS)
        return error_set(err, ENFILE, "%d documents are being written already",
                         MAX_OPEN_DOCUMENTS);
    if (sink_open(req, target, &writer->sink, err) < 0)
        return error_result(err);
    mount->handles.documents += writer->sink.document != NULL;
    writer->target = *target;
    node_retain(target->node);
    writer->appends = info->flags & O_APPEND;
    writer->truncates = info->flags & O_TRUNC;
    writer->durable = info->flags & O_DSYNC;
    handle_init(mount, &TAKE(writer)->handle, &type, inode, info);
    if (inode->kind == INODE_PRIVATE)
        private_inode_of(inode)->stands_in = false;
    info->direct_io = true;
    return 0;
}
