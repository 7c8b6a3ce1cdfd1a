/* encoding.h: text as editors save it: with a byte-order mark, or as UTF-16. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "store/base/buf.h"

/* How many bytes at the start are UTF-8's byte-order mark: 3 or 0. */
static inline size_t encoding_mark_length(const char *text, size_t length)
{
    return length >= 3 && memcmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
}

/* A stream of UTF-16 that may be cut anywhere. */
struct utf16 {
    bool big_endian;
    bool has_byte; /* half of a unit waits in `byte` */
    uint8_t byte;
    uint16_t surrogate; /* half of a pair, or 0 */
};

/* True if the text starts with UTF-16's byte-order mark. Readies the stream. */
bool utf16_detect(struct utf16 *stream, const char *text, size_t length);

/* Adds the next bytes as UTF-8, the byte-order mark included. */
void utf16_decode(struct utf16 *stream, const char *text, size_t length,
                  struct buf *out);

/* Adds a whole document as UTF-8, with no mark and with "\n" to end a line. */
void encoding_normalize(const char *text, size_t length, struct buf *out);
