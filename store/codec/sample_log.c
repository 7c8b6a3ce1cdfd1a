#include "store/codec/sample_log.h"

static uint8_t *store_u64(uint8_t *at, uint64_t n)
{
    const le64 stored = le64_of(n);

    memcpy(at, &stored, sizeof stored);
    return at + sizeof stored;
}

uint8_t *sample_pack(uint8_t *at, usec time, const struct value *values,
                     uint32_t width)
{
    at = store_u64(at, (uint64_t)time);
    for (uint32_t i = 0; i < width; i++) {
        const struct value value = values[i];

        *at++ = value_tag(value);
        if (value.kind == VALUE_DECIMAL)
            at = varint_store(at, value.digits);
        else if (value.kind == VALUE_REAL)
            at = store_u64(at, value_payload(value));
    }
    return at;
}

bool sample_unpack(struct cursor *in, usec *time, struct value *values,
                   uint32_t width)
{
    if (in->left == 0)
        return false;
    struct cursor from = *in; /* a copy can stay in registers */
    bool valid = true;

    *time = (usec)get_u64(&from);
    for (uint32_t i = 0; i < width; i++)
        valid &= sample_unpack_value(&from, &values[i]);
    from.overrun |= !valid;
    *in = from;
    return !from.overrun;
}

void sample_log_add(struct sample_log *log, usec time,
                    const struct value *values, uint32_t width)
{
    uint8_t *room = (uint8_t *)buf_room(&log->bytes, SAMPLE_PACKED_MAX(width));

    if (!room)
        return;
    log->bytes.size += (size_t)(sample_pack(room, time, values, width) - room);
    log->count++;
}

usec sample_log_first(const struct sample_log *log)
{
    struct cursor in = sample_log_cursor(log);

    return in.left ? (usec)get_u64(&in) : INT64_MAX;
}

usec sample_log_last(const struct sample_log *log, uint32_t width)
{
    struct value ignored;
    usec time = 0;

    for (struct cursor in = sample_log_cursor(log); in.left > 0;) {
        time = (usec)get_u64(&in);
        for (uint32_t i = 0; i < width; i++)
            sample_unpack_value(&in, &ignored);
    }
    return time;
}

void sample_log_swap(struct sample_log *a, struct sample_log *b)
{
    const struct sample_log held = *a;

    *a = *b;
    *b = held;
}

void sample_log_free(struct sample_log *log)
{
    buf_free(&log->bytes);
    log->count = 0;
}
