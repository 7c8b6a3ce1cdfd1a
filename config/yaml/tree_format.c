/* tree_format.c: any text as a YAML scalar, as plainly as it can be written. */
#include "config/yaml/tree.h"
#include "store/base/cleanup.h"
#include "store/base/scalar.h"
#include "store/base/utf8.h"

#define LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz_/"

/* Text to every reader of YAML, inside brackets too. */
static bool can_be_plain(const char *text, size_t length)
{
    static const char *const special[] = { "null", "true", "false", "yes",
                                           "no",   "on",   "off" };

    for (size_t i = 0; i < COUNT_OF(special); i++)
        if (scalar_is(text, length, special[i]))
            return false;
    return strspn(text, LETTERS) > 0 &&
           strspn(text, LETTERS "0123456789.-") == length;
}

static bool is_utf8(const char *text, size_t length)
{
    uint32_t point;

    for (size_t size = 0; length > 0; text += size, length -= size) {
        size = utf8_decode(text, length, &point);
        if (size == 0)
            return false;
    }
    return true;
}

static bool needs_escape(uint32_t point)
{
    return point < 0x20 || (point >= 0x7f && point <= 0x9f) ||
           (point >= 0x2028 && point <= 0x202e) || point == 0xfeff ||
           point == 0xfffe || point == 0xffff;
}

static void add_quoted(struct buf *out, const char *text, size_t length)
{
    uint32_t point = 0;

    buf_add_char(out, '"');
    for (size_t size = 0; length > 0; text += size, length -= size) {
        size = utf8_decode(text, length, &point);
        if (point == '"' || point == '\\')
            buf_add_char(out, '\\');
        if (needs_escape(point))
            buf_printf(out, "\\u%04x", point);
        else
            buf_add(out, text, size);
    }
    buf_add_char(out, '"');
}

static void add_bytes(struct buf *out, const char *text)
{
    buf_add_text(out, TREE_BYTES_TAG " \"");
    for (; *text; text++) {
        const unsigned byte = (unsigned char)*text;

        if (byte < 0x20 || byte >= 0x7f || strchr("\"\\%", *text))
            buf_printf(out, "%%%02X", byte);
        else
            buf_add_char(out, *text);
    }
    buf_add_char(out, '"');
}

void tree_format_text(struct buf *out, const char *text)
{
    const size_t length = strlen(text);

    if (can_be_plain(text, length))
        buf_add(out, text, length);
    else if (is_utf8(text, length))
        add_quoted(out, text, length);
    else
        add_bytes(out, text);
}
