/* sample_log.h: samples exactly as written, in order of time, lightly packed.
 *
 * `width` is always the definition's input_count. A zeroed log is empty. */
#pragma once

#include "store/base/bytes.h"
#include "store/series/value.h"

/* Each sample is a time as le64, then its packed values, so any run of whole
 * samples is a log too. */
struct sample_log {
    struct buf bytes;
    size_t count;
};

/* The most that sample_pack() writes. */
#define SAMPLE_PACKED_MAX(width) (8 + (size_t)(width) * (1 + VARINT_MAX))

/* Returns the end of what it wrote. */
uint8_t *sample_pack(uint8_t *at, usec time, const struct value *values,
                     uint32_t width);

/* get_varint(), without a branch for each byte where it lies within a word. */
static inline uint64_t get_digits(struct cursor *in)
{
    const uint64_t marks = UINT64_C(0x8080808080808080);
    uint64_t n =
        in->left < sizeof(le64) ? marks : le64_get(*(const le64 *)in->at);
    const uint64_t ends = ~n & marks;

    if (ends == 0)
        return get_varint(in);
    const size_t size = (size_t)__builtin_ctzll(ends) / 8 + 1;

    in->at += size;
    in->left -= size;
    n &= (ends ^ (ends - 1)) & ~marks;
    /* Closes up the gaps: between bytes, then pairs of them, then fours. */
    n -= (n & UINT64_C(0x7f007f007f007f00)) >> 1;
    n -= ((n & UINT64_C(0x3fff00003fff0000)) >> 2) * 3;
    return (n & UINT32_MAX) | (n >> 32) << 28;
}

/* One packed value. False if no value is packed so. */
static inline bool sample_unpack_value(struct cursor *in, struct value *out)
{
    const uint8_t tag = get_u8(in);
    uint64_t payload = 0;

    if (tag >= VALUE_TAG_DECIMAL)
        payload = get_digits(in);
    else if (tag == VALUE_TAG_REAL)
        payload = get_u64(in);
    return value_of_tag(tag, payload, out);
}

/* False at the end, or on bytes that are not a sample. */
bool sample_unpack(struct cursor *in, usec *time, struct value *values,
                   uint32_t width);

/* A failure sticks in log->bytes. */
void sample_log_add(struct sample_log *log, usec time,
                    const struct value *values, uint32_t width);

static inline struct cursor sample_log_cursor(const struct sample_log *log)
{
    return cursor_over(log->bytes.data, log->bytes.size);
}

void sample_log_swap(struct sample_log *a, struct sample_log *b);

void sample_log_free(struct sample_log *log);
