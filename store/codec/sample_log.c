#include "store/codec/sample_log.h"

bool sample_log_select(struct cursor in, uint32_t width, usec start, usec end,
                       struct sample_log *out)
{
    const uint8_t *begin = in.at, *first = in.at, *after = in.at;
    usec time;

    while (sample_skip(&in, &time, width) && time <= end) {
        after = in.at;
        if (time <= start)
            first = after;
        else
            out->count++;
    }
    if (after != first)
        buf_add(&out->bytes, first, (size_t)(after - first));
    return first != begin;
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
    log->bytes.size +=
        (size_t)(sample_pack_values(sample_pack_u64(room, (uint64_t)time),
                                    values, width) -
                 room);
    log->count++;
}

usec sample_log_first(const struct sample_log *log)
{
    struct cursor in = sample_log_cursor(log);

    return in.left ? (usec)get_u64(&in) : INT64_MAX;
}

usec sample_log_last(const struct sample_log *log, uint32_t width)
{
    usec time = 0;

    for (struct cursor in = sample_log_cursor(log);
         sample_skip(&in, &time, width);)
        continue;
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

struct arrived {
    usec time;
    const uint8_t *at, *end;
};

static int by_time_and_arrival(const void *left, const void *right)
{
    const struct arrived *a = left, *b = right;

    return a->time != b->time ? COMPARE(a->time, b->time)
                              : COMPARE(a->at, b->at);
}

void sample_log_sort(const struct sample_log *log, uint32_t width,
                     struct sample_log *out)
{
    AUTO_FREE struct arrived *all = g_new(struct arrived, log->count);
    struct cursor in = sample_log_cursor(log);

    bool came_newest_first = true;

    for (size_t i = log->count; i-- > 0;) {
        all[i].at = in.at;
        sample_skip(&in, &all[i].time, width);
        all[i].end = in.at;
        came_newest_first &=
            i + 1 == log->count || all[i].time < all[i + 1].time;
    }
    if (!came_newest_first)
        qsort(all, log->count, sizeof *all, by_time_and_arrival);
    for (size_t i = 0; i < log->count; i++)
        if (i + 1 == log->count || all[i + 1].time != all[i].time)
            sample_log_add_packed(out, all[i].at, all[i].end);
}
