#include "fs/mount/write/text.h"

#include <fcntl.h>

#include "fs/mount/caller.h"
#include "store/base/cleanup.h"

/* Limits on all open files together. */
#define MAX_OPEN_DOCUMENTS 1024
#define MAX_DOCUMENT_BYTES (2 * GIB) /* beside those of the one that writes */
#define MAX_LINE_BYTES (64 * MIB)

#define KEPT_LINE_BYTES (64 * KIB) /* an intake keeps no more of one line */

static void set_line(struct mount *mount, struct text *text, size_t line)
{
    mount->handles.line_bytes -= text->line;
    text->line = line < KEPT_LINE_BYTES ? line : KEPT_LINE_BYTES;
    mount->handles.line_bytes += text->line;
}

int text_open(fuse_req_t req, struct text *text, const struct target *target,
              int flags, struct error *err)
{
    struct handles *handles = &mount_of(req)->handles;

    if (target->file->input == INPUT_DOCUMENT &&
        handles->documents == MAX_OPEN_DOCUMENTS)
        return error_set(err, ENFILE, "%d documents are being written already",
                         MAX_OPEN_DOCUMENTS);
    *text = (struct text){ .target = *target, .flags = flags };
    if (caller_open_sink(req, target, &text->sink, err) < 0)
        return error_result(err);
    handles->documents += text->sink.document != NULL;
    node_retain(target->node);
    return 0;
}

void text_close(struct mount *mount, struct text *text)
{
    set_line(mount, text, 0);
    mount->handles.documents -= text->sink.document != NULL;
    mount->handles.document_bytes -= text->written;
    sink_close(&text->sink);
    target_free(&text->target);
}

void text_settle(struct mount *mount, struct text *text)
{
    set_line(mount, text, 0);
    if (text->state != TEXT_FAILED)
        text->state = TEXT_SETTLED;
}

static int admit_lines(struct mount *mount, struct text *text, const char *data,
                       size_t size, struct error *err)
{
    const char *newline = memrchr(data, '\n', size);
    const size_t line =
        newline ? (size_t)(data + size - newline - 1) : text->line + size;

    if (line > text->line && mount->handles.line_bytes > MAX_LINE_BYTES)
        return error_set(err, ENOBUFS,
                         "open files hold over 64 MiB of unfinished lines: end "
                         "each write with a newline");
    set_line(mount, text, line);
    text->state = line ? TEXT_UNJUDGED : TEXT_SETTLED;
    return 0;
}

/* `>>` adds to the definition that is there. */
static int begin_with_definition(struct mount *mount, struct text *text,
                                 struct error *err)
{
    AUTO(definition_releasep)
    const struct definition *definition =
        store_definition(mount->store, text->target.node);
    AUTO(buf_free) struct buf yaml = { 0 };

    if (!definition)
        return 0;
    blueprint_format(definition, &yaml);
    if (buf_check(&yaml, err) < 0)
        return error_result(err);

    const int result = sink_write(&text->sink, yaml.data, yaml.size);

    return result < 0 ? error_system(err, -result, "append") : 0;
}

int text_admit(struct mount *mount, struct text *text, const char *data,
               size_t size, uint64_t offset, uint64_t *hole, struct error *err)
{
    if (text->sink.intake)
        return admit_lines(mount, text, data, size, err);
    if (text->flags & O_APPEND)
        offset = text->written;
    if (offset < text->written)
        return error_set(err, ESPIPE,
                         "a document is written once, from start to end");
    if (offset - text->written > MAX_METRIC_BYTES)
        return error_set(err, EFBIG, "the file has a hole of over 1 GiB");
    if (mount->handles.document_bytes - text->written > MAX_DOCUMENT_BYTES)
        return error_set(err, ENOBUFS,
                         "other open documents hold over 2 GiB: try again "
                         "when they are closed");
    if ((text->flags & (O_APPEND | O_TRUNC)) == O_APPEND &&
        text->written == 0 && text->target.file->kind == DOCUMENT_DEFINITION &&
        begin_with_definition(mount, text, err) < 0)
        return error_result(err);
    *hole = offset - text->written;
    text->written += *hole + size;
    mount->handles.document_bytes += *hole + size;
    text->state = TEXT_UNJUDGED;
    return 0;
}
