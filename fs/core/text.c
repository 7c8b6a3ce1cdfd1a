#include "fs/core/text.h"

#include <stdbool.h>

size_t text_utf8(const char *text, size_t length, uint32_t *code_point)
{
    static const uint32_t least[] = { 0, 0, 0x80, 0x800, 0x10000 };

    if (length == 0)
        return 0;
    const uint8_t lead = (uint8_t)*text;
    if (lead < 0x80) {
        *code_point = lead;
        return 1;
    }
    const size_t size = lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
    if (lead < 0xc0 || lead > 0xf4 || length < size)
        return 0;

    uint32_t point = lead & (0x7fU >> size);
    for (size_t i = 1; i < size; i++) {
        if ((text[i] & 0xc0) != 0x80)
            return 0;
        point = point << 6 | (text[i] & 0x3f);
    }
    if (point < least[size] || point > 0x10ffff ||
        (point >= 0xd800 && point <= 0xdfff))
        return 0;
    *code_point = point;
    return size;
}

/* Controls, line separators, and the marks that turn a line's direction. */
static bool moves_a_terminal(uint32_t point)
{
    return point < 0x20 || (point >= 0x7f && point <= 0x9f) ||
           (point >= 0x2028 && point <= 0x202e) ||
           (point >= 0x2066 && point <= 0x2069);
}

void text_printable(struct buf *out, const char *text, size_t length)
{
    static const char hex[] = "0123456789abcdef";

    for (size_t i = 0; i < length;) {
        uint32_t point = 0;
        const size_t size = text_utf8(text + i, length - i, &point);

        if (size && !moves_a_terminal(point)) {
            buf_add(out, text + i, size);
            i += size;
            continue;
        }
        const uint8_t byte = (uint8_t)text[i++];
        const char escape[] = { '\\', 'x', hex[byte >> 4], hex[byte & 15] };
        buf_add(out, escape, sizeof escape);
    }
}
