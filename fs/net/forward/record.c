#include "fs/net/forward/record.h"

#include <xxhash.h>

struct stored_record {
    uint8_t magic[3];
    uint8_t version;
    le32 body_bytes;
    le32 count;
    le64 number;
};
static_assert(sizeof(struct stored_record) == 20, "disk format");

static const uint8_t magic[3] = { 0xf7, 'f', 'q' };

static uint32_t checksum(const void *data, size_t size)
{
    return (uint32_t)XXH3_64bits(data, size);
}

void record_begin(struct buf *out)
{
    buf_clear(out);
    buf_add(out, &(struct stored_record){ 0 }, sizeof(struct stored_record));
}

uint32_t record_finish(struct buf *out, const struct definition *definition,
                       usec time, const struct value *inputs)
{
    uint32_t count = 0;

    buf_add_char(out, '\0');
    put_u64(out, (uint64_t)time);
    put_u8(out, (uint8_t)definition->label_count);
    for (uint32_t i = 0; i < definition->label_count; i++) {
        put_string(out, definition->labels[i].name);
        put_string(out, definition->labels[i].value);
    }
    for (uint32_t i = 0; i < definition->source_count; i++) {
        const struct source *source = &definition->sources[i];

        if (source->type == SOURCE_COMPUTE)
            continue;

        const struct value value = *inputs++;

        if (record_passes_over(definition, source, value))
            continue;
        put_string(out, source->name);
        put_u8(out, (uint8_t)source->type);
        put_double(out, value_to_double(value));
        count++;
    }
    put_u32(out, 0); /* room for the checksum */
    return count;
}

void record_seal(struct buf *record, uint64_t number, uint32_t count)
{
    const size_t covered = record->size - sizeof(le32);
    struct stored_record *header = (struct stored_record *)record->data;

    memcpy(header->magic, magic, sizeof magic);
    header->version = RECORD_VERSION;
    header->body_bytes = le32_of((uint32_t)(covered - sizeof *header));
    header->count = le32_of(count);
    header->number = le64_of(number);
    *(le32 *)(record->data + covered) = le32_of(checksum(header, covered));
}

static bool parse(struct cursor *in, struct queue_record *out)
{
    const struct stored_record *header =
        (const void *)get_bytes(in, sizeof *header);

    if (!header || memcmp(header->magic, magic, sizeof magic) != 0)
        return false;

    const size_t body_bytes = le32_get(header->body_bytes);
    const uint8_t *body = get_bytes(in, body_bytes);
    const uint32_t stored = get_u32(in);

    if (in->overrun || stored != checksum(header, sizeof *header + body_bytes))
        return false;
    *out = (struct queue_record){ .version = header->version,
                                  .number = le64_get(header->number),
                                  .count = le32_get(header->count),
                                  .body = cursor_over(body, body_bytes) };
    return out->count > 0 && out->number < INT64_MAX;
}

bool record_next(struct cursor *in, struct queue_record *out)
{
    const uint8_t *start;

    while ((start = memchr(in->at, magic[0], in->left))) {
        get_bytes(in, (size_t)(start - in->at));

        struct cursor attempt = *in;

        if (parse(&attempt, out)) {
            *in = attempt;
            return true;
        }
        get_u8(in);
    }
    return false;
}

/* NULL unless it has so many bytes. */
static char *get_name(struct cursor *in, size_t least, size_t most)
{
    char *text = get_string(in);

    return text && strlen(text) >= least && strlen(text) <= most ? text : NULL;
}

bool record_read(const struct queue_record *record, struct record_sample *out)
{
    struct cursor in = record->body;

    out->path = get_string(&in);
    out->time = (usec)get_u64(&in);
    out->label_count = get_u8(&in);
    if (record->version != RECORD_VERSION || out->label_count > MAX_LABELS)
        return false;
    for (uint32_t i = 0; i < out->label_count; i++) {
        struct label *label = &out->labels[i];

        label->name = get_name(&in, 1, MAX_LABEL_TEXT);
        label->value = get_name(&in, 0, MAX_LABEL_TEXT);
        if (!label->name || !label->value)
            return false;
    }
    out->values = in;
    return !in.overrun;
}

bool record_next_value(struct record_sample *sample, struct record_value *out)
{
    out->source = get_name(&sample->values, 1, MAX_SOURCE_NAME);
    out->type = get_u8(&sample->values);
    out->reading = get_double(&sample->values);
    return out->source && out->type <= SOURCE_METER && !sample->values.overrun;
}
