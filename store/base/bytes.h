/* bytes.h: integers and doubles as they lie on disk, the same on every host. */
#pragma once

#include <endian.h>
#include <stdbool.h>
#include <stdint.h>

#include "store/base/buf.h"
#include "store/base/span.h"

/* Byte arrays have no padding and cannot be used as host integers by
 * accident. */
typedef struct {
    uint8_t b[4];
} le32;

typedef struct {
    uint8_t b[8];
} le64;

static inline uint32_t le32_get(le32 stored)
{
    uint32_t n;

    memcpy(&n, stored.b, sizeof n);
    return le32toh(n);
}

static inline uint64_t le64_get(le64 stored)
{
    uint64_t n;

    memcpy(&n, stored.b, sizeof n);
    return le64toh(n);
}

static inline le32 le32_of(uint32_t n)
{
    le32 stored;

    n = htole32(n);
    memcpy(stored.b, &n, sizeof n);
    return stored;
}

static inline le64 le64_of(uint64_t n)
{
    le64 stored;

    n = htole64(n);
    memcpy(stored.b, &n, sizeof n);
    return stored;
}

static inline uint64_t bits_of_double(double x)
{
    uint64_t bits;

    memcpy(&bits, &x, sizeof bits);
    return bits;
}

static inline double double_of_bits(uint64_t bits)
{
    double x;

    memcpy(&x, &bits, sizeof x);
    return x;
}

/* A varint is seven bits a byte, lowest first; the top bit means "more". */
enum {
    VARINT_MAX = 10
};

static inline uint8_t *varint_store(uint8_t *at, uint64_t n)
{
    for (; n >= 0x80; n >>= 7)
        *at++ = (uint8_t)(n | 0x80);
    *at++ = (uint8_t)n;
    return at;
}

static inline void put_u8(struct buf *out, uint8_t n)
{
    buf_add(out, &n, 1);
}

static inline void put_u32(struct buf *out, uint32_t n)
{
    const le32 stored = le32_of(n);

    buf_add(out, &stored, sizeof stored);
}

static inline void put_u64(struct buf *out, uint64_t n)
{
    const le64 stored = le64_of(n);

    buf_add(out, &stored, sizeof stored);
}

static inline void put_double(struct buf *out, double x)
{
    put_u64(out, bits_of_double(x));
}

static inline void put_varint(struct buf *out, uint64_t n)
{
    uint8_t bytes[VARINT_MAX];

    buf_add(out, bytes, (size_t)(varint_store(bytes, n) - bytes));
}

/* Reads bytes that may be wrong. Past the end it yields zeros and sets
 * `overrun`, so a decoder reads freely and checks once. */
struct cursor {
    const uint8_t *at;
    size_t left;
    bool overrun;
};

static inline struct cursor cursor_over(const void *data, size_t size)
{
    return (struct cursor){ .at = data, .left = size };
}

/* The next `size` bytes, or NULL. */
static inline const uint8_t *get_bytes(struct cursor *in, size_t size)
{
    const uint8_t *bytes = in->at;

    if (size > in->left || !bytes) {
        in->overrun = true;
        in->left = 0;
        return NULL;
    }
    in->at += size;
    in->left -= size;
    return bytes;
}

static inline uint8_t get_u8(struct cursor *in)
{
    const uint8_t *bytes = get_bytes(in, 1);

    return bytes ? *bytes : 0;
}

static inline uint32_t get_u32(struct cursor *in)
{
    const le32 *stored = (const le32 *)get_bytes(in, sizeof *stored);

    return stored ? le32_get(*stored) : 0;
}

static inline uint64_t get_u64(struct cursor *in)
{
    const le64 *stored = (const le64 *)get_bytes(in, sizeof *stored);

    return stored ? le64_get(*stored) : 0;
}

static inline double get_double(struct cursor *in)
{
    return double_of_bits(get_u64(in));
}

static inline uint64_t get_varint(struct cursor *in)
{
    uint64_t n = 0;

    for (unsigned shift = 0; shift < 64; shift += 7) {
        const uint8_t byte = get_u8(in);

        n |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return n;
    }
    in->overrun = true;
    return 0;
}

/* A string goes with its NUL. NULL if that is missing. */
static inline void put_string(struct buf *out, const char *text)
{
    buf_add(out, text, strlen(text) + 1);
}

static inline char *get_string(struct cursor *in)
{
    const size_t length =
        in->left ? strnlen((const char *)in->at, in->left) : 0;

    return (char *)get_bytes(in, length + 1);
}

/* A span goes as its length, and then its bytes. */
static inline void put_span(struct buf *out, struct span span)
{
    put_varint(out, span.length);
    buf_add(out, span.text, span.length);
}

static inline struct span get_span(struct cursor *in)
{
    const uint64_t length = get_varint(in);
    const uint8_t *bytes = get_bytes(in, (size_t)MIN(length, SIZE_MAX));

    return bytes ? (struct span){ (const char *)bytes, (size_t)length }
                 : span_of("");
}
