#include "fs/formats/rrd/dump_reader.h"

#include "fs/formats/identify.h"
#include "fs/formats/rrd/dump.h"
#include "fs/formats/rrd/dump_builder.h"
#include "fs/formats/rrd/xml_stream.h"
#include "store/base/cleanup.h"

struct dump_reader {
    struct xml_stream *xml;
    struct dump_builder builder;
    enum dump_place place;
    bool in_leaf; /* inside an element of `place` that holds text */
    size_t start_size;
    char start[IDENTIFY_BYTES]; /* to say what it is, if not a dump */
};

static const struct {
    const char *tag;
    enum dump_place parent;
} places[] = {
    [IN_RRD] = { "rrd", IN_NOTHING },       [IN_DS] = { "ds", IN_RRD },
    [IN_RRA] = { "rra", IN_RRD },           [IN_PARAMS] = { "params", IN_RRA },
    [IN_CDP_PREP] = { "cdp_prep", IN_RRA }, [IN_CDP] = { "ds", IN_CDP_PREP },
    [IN_DATABASE] = { "database", IN_RRA }, [IN_ROW] = { "row", IN_DATABASE },
};

static int on_open(void *context, const char *tag, struct error *err)
{
    struct dump_reader *reader = context;

    if (reader->in_leaf)
        return error_set(err, EINVAL, "<%.40s> stands where a value should",
                         tag);
    for (enum dump_place place = IN_ROW; place > reader->place; place--) {
        if (places[place].parent == reader->place &&
            strcmp(places[place].tag, tag) == 0) {
            reader->place = place;
            return dump_builder_enter(&reader->builder, place, err);
        }
    }
    if (reader->place == IN_NOTHING)
        return error_set(err, EINVAL,
                         "this XML starts with <%.40s>, but a dump starts with "
                         "<rrd>",
                         tag);
    reader->in_leaf = true;
    return 0;
}

static int on_close(void *context, const char *tag, struct span text,
                    struct error *err)
{
    struct dump_reader *reader = context;
    const enum dump_place place = reader->place;

    if (reader->in_leaf) {
        reader->in_leaf = false;
        if (dump_builder_set(&reader->builder, place, tag, text, err) < 0)
            return error_wrap(err, "<%.40s>", tag);
        return 0;
    }
    if (text.length)
        return error_set(err, EINVAL, "stray text \"%.*s\"", SPAN_SHOWN(text));
    reader->place = places[place].parent;
    return dump_builder_leave(&reader->builder, place, err);
}

static int on_instruction(void *context, const char *target, struct span text,
                          struct error *err)
{
    static const char digits[] = DUMP_DIGITS;
    struct buf *enclosure = &((struct dump_reader *)context)->builder.enclosure;

    if (strcmp(target, DUMP_INSTRUCTION) != 0)
        return 0;
    enclosure->limit = (size_t)(2 * MAX_METRIC_BYTES);
    /* The checksum finds whatever is no digit. */
    for (size_t i = 0; i + 1 < text.length; i += 2)
        buf_add_char(enclosure,
                     (char)((strchrnul(digits, text.text[i]) - digits) * 16 +
                            (strchrnul(digits, text.text[i + 1]) - digits)));
    return buf_check(enclosure, err);
}

struct dump_reader *dump_reader_new(void)
{
    AUTO_FREE struct dump_reader *reader = calloc(1, sizeof *reader);

    if (!reader)
        return NULL;
    reader->xml = xml_stream_new(
        (struct xml_handler){ on_open, on_close, on_instruction, reader });
    return reader->xml ? TAKE(reader) : NULL;
}

static int explain(const struct dump_reader *reader, struct error *err)
{
    if (reader->builder.definition) /* <rrd> was read: it is a dump */
        return error_result(err);
    error_prefix(err, "not " KIND_DUMP);
    return identify_mistake(reader->start, reader->start_size, KIND_DUMP, err);
}

int dump_reader_feed(struct dump_reader *reader, const char *data, size_t size,
                     struct error *err)
{
    const size_t room = sizeof reader->start - reader->start_size;
    const size_t kept = size < room ? size : room;

    memcpy(reader->start + reader->start_size, data, kept);
    reader->start_size += kept;
    if (xml_stream_feed(reader->xml, data, size, err) < 0)
        return explain(reader, err);
    return 0;
}

int dump_reader_take(struct dump_reader *reader, struct image **out,
                     struct error *err)
{
    if (reader->builder.image) {
        *out = TAKE(reader->builder.image);
        return 0;
    }
    if (reader->place == IN_NOTHING)
        error_format(err, EINVAL, "it has no <rrd>");
    else
        error_format(err, EINVAL,
                     "the dump is cut off at line %lu, inside <%s>; dump or "
                     "copy it again",
                     xml_stream_line(reader->xml), places[reader->place].tag);
    return explain(reader, err);
}

void dump_reader_free(struct dump_reader *reader)
{
    if (!reader)
        return;
    xml_stream_free(reader->xml);
    dump_builder_free(&reader->builder);
    free(reader);
}
