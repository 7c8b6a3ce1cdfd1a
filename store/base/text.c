#include "store/base/text.h"

#include <stdbool.h>

#include "store/base/utf8.h"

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
        const size_t size = utf8_decode(text + i, length - i, &point);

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
