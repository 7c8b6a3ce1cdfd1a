#include "store/base/encoding.h"

enum {
    REPLACEMENT_CHARACTER = 0xfffd
};

bool utf16_detect(struct utf16 *stream, const char *text, size_t length)
{
    if (length < 2)
        return false;
    *stream = (struct utf16){ .big_endian = memcmp(text, "\xfe\xff", 2) == 0 };
    return stream->big_endian || memcmp(text, "\xff\xfe", 2) == 0;
}

static void add_code_point(struct buf *out, uint32_t point)
{
    static const uint8_t leads[] = { 0, 0xc0, 0xe0, 0xf0 };
    int more = (point >= 0x80) + (point >= 0x800) + (point >= 0x10000);

    buf_add_char(out, (char)(leads[more] | point >> 6 * more));
    while (more-- > 0)
        buf_add_char(out, (char)(0x80 | (point >> 6 * more & 0x3f)));
}

static void add_unit(struct utf16 *stream, uint32_t unit, struct buf *out)
{
    const uint32_t first = stream->surrogate;
    const bool is_second = (unit & 0xfc00) == 0xdc00;

    stream->surrogate = 0;
    if (first && is_second) {
        add_code_point(out, 0x10000 + ((first & 0x3ff) << 10 | (unit & 0x3ff)));
        return;
    }
    if (first || is_second)
        add_code_point(out, REPLACEMENT_CHARACTER);
    if ((unit & 0xfc00) == 0xd800)
        stream->surrogate = (uint16_t)unit;
    else if (!is_second)
        add_code_point(out, unit);
}

void utf16_decode(struct utf16 *stream, const char *text, size_t length,
                  struct buf *out)
{
    for (size_t i = 0; i < length; i++) {
        const uint32_t first = stream->byte;
        const uint32_t second = (uint8_t)text[i];

        if (stream->has_byte)
            add_unit(stream,
                     stream->big_endian ? first << 8 | second
                                        : second << 8 | first,
                     out);
        stream->byte = (uint8_t)second;
        stream->has_byte = !stream->has_byte;
    }
}

void encoding_normalize(const char *text, size_t length, struct buf *out)
{
    const size_t start = out->size;
    struct utf16 stream;

    if (utf16_detect(&stream, text, length))
        utf16_decode(&stream, text, length, out);
    else
        buf_add(out, text, length);
    if (out->size == start)
        return;

    const size_t end = out->size;
    size_t from = start + encoding_mark_length(out->data + start, end - start);
    char before = '\0';

    for (out->size = start; from < end; from++) {
        const char c = out->data[from];

        if (c == '\r')
            out->data[out->size++] = '\n';
        else if (c != '\n' || before != '\r')
            out->data[out->size++] = c;
        before = c;
    }
}
