#include "store/base/utf8.h"

size_t utf8_decode(const char *text, size_t length, uint32_t *code_point)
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
