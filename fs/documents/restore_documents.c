/* restore_documents.c: writing dump.xml, archive.rrd and NAME.rrd. */
#include <sys/param.h>

#include "fs/documents/document_type.h"
#include "fs/documents/restore.h"
#include "fs/formats/archive_reader.h"
#include "fs/formats/rrd/dump_reader.h"
#include "fs/formats/rrd/rrd_events.h"
#include "store/base/cleanup.h"

/* Once complete, either file can only be followed by what means nothing: white
 * space, or surplus bytes. So it is read once, and restored once. */
struct import {
    struct dump_reader *dump;
    struct buf file; /* of an archive */
    bool complete;
    bool is_mapped;      /* any byte of `file` may yet change */
    struct image *image; /* from when it is complete until it is restored */
};

static int restore_child(const struct destination *to, struct image **image,
                         struct error *err)
{
    struct service *service = to->service;
    struct store *store = service->store;
    AUTO(node_releasep) struct node *child = NULL;
    struct error ignored;
    const int made =
        store_mkdir(store, to->node, to->child, to->child_owner, &child, err);

    if (made == -EEXIST)
        child = store_child(store, to->node, to->child, strlen(to->child));
    if (!child)
        return error_result(err);

    const int result = restore_metric(store, child, image, false, err);
    if (result >= 0)
        refusals_mark_definition(service, child, false);
    else if (made == 0)
        store_remove(store, child, NULL, &ignored);
    if (made == 0 && service->name_changed)
        service->name_changed(service->name_changed_context, to->node,
                              to->child);
    return result;
}

static int apply_import(void *context, struct destination *to,
                        struct error *err)
{
    struct import *self = context;

    if (!self->image)
        return 0;

    AUTO(image_freep) struct image *image = TAKE(self->image);
    if (!image->definition->has_events &&
        rrd_events_seem_shown(image->definition))
        destination_report(
            to, true,
            "this file seems to have only the gauges that rrdtool sees of a "
            "metric of events; for the events, copy its own archive.rrd or "
            "dump.xml, without rrdtool");
    if (to->child)
        return restore_child(to, &image, err);
    return restore_metric(to->service->store, to->node, &image,
                          self->dump != NULL, err);
}

static int check_import(const struct destination *to,
                        const struct definition *definition, struct error *err)
{
    struct store *store = to->service->store;
    AUTO(node_releasep)
    struct node *node =
        to->child ? store_child(store, to->node, to->child, strlen(to->child))
                  : node_retain(to->node);
    AUTO(definition_releasep)
    const struct definition *old = node ? store_definition(store, node) : NULL;

    if (restore_check(old, definition, err) < 0)
        return error_result(err);
    return destination_check(to, definition, err);
}

static int judge_import(void *context, struct destination *to,
                        struct error *err)
{
    struct import *self = context;

    if (!self->complete &&
        (self->dump ? dump_reader_take(self->dump, &self->image, err)
                    : archive_read(self->file.data, self->file.size, usec_now(),
                                   &self->image, NULL, err)) < 0)
        return error_result(err);
    self->complete = true;
    if (!self->is_mapped)
        buf_free(&self->file);
    return self->image ? check_import(to, self->image->definition, err) : 0;
}

static int write_dump(void *context, struct destination *to, const char *data,
                      size_t size, struct error *err)
{
    struct import *self = context;

    (void)to;
    if (!self->dump)
        self->dump = dump_reader_new();
    if (!self->dump)
        return error_no_memory(err);
    return dump_reader_feed(self->dump, data, size, err);
}

static int write_archive(void *context, struct destination *to,
                         const char *data, size_t size, struct error *err)
{
    struct import *self = context;

    (void)to;
    if (self->complete)
        return 0;
    buf_add(&self->file, data, size);
    if (buf_check(&self->file, err) < 0)
        return error_result(err);
    return archive_check_start(self->file.data, self->file.size, err);
}

/* `rrdtool resize` makes its file so. */
static int write_archive_at(void *context, struct destination *to,
                            const char *data, size_t size, uint64_t offset,
                            struct error *err)
{
    struct import *self = context;
    const size_t end = (size_t)offset + size;

    (void)to;
    self->is_mapped = true;
    self->complete = false;
    image_free(TAKE(self->image));
    if (end > self->file.size) {
        char *room = buf_room(&self->file, end - self->file.size);

        if (!room)
            return error_no_memory(err);
        memset(room, 0, end - self->file.size);
        self->file.size = end;
    }
    if (size > 0)
        memcpy(self->file.data + offset, data, size);
    return 0;
}

static int read_archive_at(void *context, struct destination *to, char *data,
                           size_t size, uint64_t offset, struct error *err)
{
    const struct buf *file = &((struct import *)context)->file;

    (void)to;
    (void)err;
    if (offset < file->size)
        memcpy(data, file->data + offset,
               MIN(size, file->size - (size_t)offset));
    return 0;
}

static void clear_import(void *context)
{
    struct import *self = context;

    dump_reader_free(self->dump);
    buf_free(&self->file);
    image_free(self->image);
}

const struct document_type dump_document = {
    .file = "dump.xml",
    .max_bytes = 16 * GIB,
    .size = sizeof(struct import),
    .write = write_dump,
    .judge = judge_import,
    .apply = apply_import,
    .clear = clear_import,
};

const struct document_type archive_document = {
    .file = "archive.rrd",
    .max_bytes = MAX_ARCHIVE_FILE_BYTES,
    .size = sizeof(struct import),
    .write = write_archive,
    .write_at = write_archive_at,
    .read_at = read_archive_at,
    .judge = judge_import,
    .apply = apply_import,
    .clear = clear_import,
};
