#include "fs/ctl/original.h"

#include "config/yaml/reader.h"
#include "fs/ctl/files.h"
#include "fs/formats/archive_reader.h"
#include "fs/formats/rrd/dump_reader.h"
#include "store/base/cleanup.h"

static int feed_dump(void *reader, const char *data, size_t size,
                     struct error *err)
{
    return dump_reader_feed(reader, data, size, err);
}

static int load_dump(struct original *original, struct error *err)
{
    AUTO(dump_reader_freep) struct dump_reader *reader = dump_reader_new();

    if (!reader)
        return error_no_memory(err);
    if (file_stream(original->path, feed_dump, reader, err) < 0 ||
        dump_reader_take(reader, &original->image, err) < 0)
        return error_result(err);
    original->last_written = original->image->state->last_update;
    return 0;
}

static int load_archive(struct original *original, struct error *err)
{
    AUTO(buf_free) struct buf file = { .limit = MAX_ARCHIVE_FILE_BYTES };

    if (file_read(original->path, &file, err) < 0)
        return error_result(err);
    if (file.size == 0)
        return error_set(err, EINVAL, "the file is empty");
    return archive_read(file.data, file.size, usec_now(), &original->image,
                        &original->last_written, err);
}

static int load_definition(struct original *original, struct error *err)
{
    AUTO(buf_free) struct buf text = { .limit = READER_MAX_BYTES };
    bool incomplete;

    if (file_read(original->definition_path, &text, err) < 0 ||
        blueprint_parse(buf_string(&text), text.size, usec_now(),
                        &original->blueprint, &incomplete, err) < 0)
        return error_wrap(err, "definition.yaml beside it");
    return 0;
}

int original_load(struct original *original, struct error *err)
{
    if (original->definition_path && load_definition(original, err) < 0)
        return error_result(err);
    return original->is_dump ? load_dump(original, err)
                             : load_archive(original, err);
}

void original_unload(struct original *original)
{
    image_free(TAKE(original->image));
    blueprint_free(&original->blueprint);
}
