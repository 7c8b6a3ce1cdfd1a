#include "store/base/escape.h"

#include <stdbool.h>

#include "store/base/utf8.h"

/* One character of the text, or one stray byte. */
struct character {
    const char *bytes;
    size_t length;
    uint32_t code;
    bool stray;
};

static bool next_character(const char **text, struct character *out)
{
    const unsigned char first = (unsigned char)**text;

    *out = (struct character){ .bytes = *text, .length = 1, .code = first };
    if (first >= 0x80) {
        const size_t length = utf8_decode(*text, strnlen(*text, 4), &out->code);

        out->stray = length == 0;
        out->length = length ? length : 1;
        if (out->stray)
            out->code = first;
    }
    *text += first ? out->length : 0;
    return first != 0;
}

/* Would it move a terminal, reorder the text around it, or break a parser? */
static bool is_unsafe(const struct character *c)
{
    return c->stray || c->code < 0x20 || (c->code >= 0x7f && c->code < 0xa0) ||
           (c->code >= 0x2028 && c->code <= 0x202e) ||
           (c->code >= 0x2066 && c->code <= 0x2069) || c->code == 0xfffe ||
           c->code == 0xffff;
}

static void add_hex(struct buf *out, const char *prefix, const char *digits,
                    const struct character *c)
{
    for (size_t i = 0; i < c->length; i++) {
        const unsigned char byte = (unsigned char)c->bytes[i];

        buf_add_text(out, prefix);
        buf_add_char(out, digits[byte >> 4]);
        buf_add_char(out, digits[byte & 15]);
    }
}

static void add_percent(struct buf *out, const struct character *c)
{
    add_hex(out, "%", "0123456789ABCDEF", c);
}

/* The character itself, or else its bytes as \xNN. */
static void add_visible(struct buf *out, const struct character *c,
                        const char *backslash_x)
{
    if (is_unsafe(c))
        add_hex(out, backslash_x, "0123456789abcdef", c);
    else
        buf_add(out, c->bytes, c->length);
}

static bool is_one_of(const struct character *c, const char *set)
{
    return c->code < 0x80 && strchr(set, (int)c->code);
}

void escape_xml(struct buf *out, const char *text)
{
    for (struct character c; next_character(&text, &c);) {
        if (c.code == '&')
            buf_add_text(out, "&amp;");
        else if (c.code == '<')
            buf_add_text(out, "&lt;");
        else if (c.code == '>')
            buf_add_text(out, "&gt;");
        else if (c.code == '"')
            buf_add_text(out, "&quot;");
        else if (is_one_of(&c, "'\t\n"))
            buf_printf(out, "&#%u;", c.code);
        else
            add_visible(out, &c, "\\x");
    }
}

void escape_json(struct buf *out, const char *text)
{
    for (struct character c; next_character(&text, &c);) {
        if (is_one_of(&c, "\"\\"))
            buf_printf(out, "\\%c", *c.bytes);
        else if (is_unsafe(&c) && !c.stray)
            buf_printf(out, "\\u%04x", c.code);
        else
            add_visible(out, &c, "\\\\x");
    }
}

/* A spreadsheet runs a cell that starts with one of these, quoted or not. */
static bool starts_formula(const char *text)
{
    text += strspn(text, " \t\n");
    return *text && strchr("=+-@", *text);
}

void escape_csv(struct buf *out, const char *text)
{
    const bool quoted = text[strcspn(text, ",;\"\t\n")] != '\0';

    if (quoted)
        buf_add_char(out, '"');
    if (starts_formula(text))
        buf_add_char(out, '\'');
    for (struct character c; next_character(&text, &c);) {
        if (c.code == '"')
            buf_add_text(out, "\"\"");
        else if (c.code == '\t' || c.code == '\n')
            buf_add_char(out, *c.bytes);
        else
            add_visible(out, &c, "\\x");

        /* Where ';' or a tab is the separator, a cell may start after one. */
        if (quoted && is_one_of(&c, ";\t\n") && starts_formula(text))
            buf_add_char(out, '\'');
    }
    if (quoted)
        buf_add_char(out, '"');
}

void escape_prometheus(struct buf *out, const char *text)
{
    for (struct character c; next_character(&text, &c);) {
        if (c.code == '"' || c.code == '\\')
            buf_printf(out, "\\%c", *c.bytes);
        else if (c.code == '\n')
            buf_add_text(out, "\\n");
        else
            add_visible(out, &c, "\\\\x");
    }
}

static bool is_alphanumeric(uint32_t code)
{
    return (code >= '0' && code <= '9') || (code >= 'A' && code <= 'Z') ||
           (code >= 'a' && code <= 'z');
}

void escape_url(struct buf *out, const char *text)
{
    for (struct character c; next_character(&text, &c);) {
        if (is_alphanumeric(c.code) || is_one_of(&c, "/-._~"))
            buf_add_char(out, *c.bytes);
        else
            add_percent(out, &c);
    }
}

void escape_percent(struct buf *out, const char *text, const char *also)
{
    for (struct character c; next_character(&text, &c);) {
        if (is_unsafe(&c) || (*also && is_one_of(&c, also)))
            add_percent(out, &c);
        else
            buf_add(out, c.bytes, c.length);
    }
}
