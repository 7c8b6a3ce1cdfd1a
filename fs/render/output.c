#include "fs/render/output.h"

#include "store/base/decimal.h"

static uint64_t room_left(const struct buf *out)
{
    return (out->limit ? out->limit : SIZE_MAX / 2) - out->size;
}

int output_check_size(const struct buf *out, uint64_t least, struct error *err)
{
    if (least <= room_left(out))
        return 0;
    return error_set(err, EFBIG,
                     "at least %llu bytes, which passes the limit of %llu for "
                     "one file",
                     (unsigned long long)least,
                     (unsigned long long)room_left(out) + out->size);
}

int output_reserve(struct buf *out, uint64_t least, uint64_t most,
                   struct error *err)
{
    if (output_check_size(out, least, err) < 0)
        return error_result(err);
    buf_room(out, (size_t)(most < room_left(out) ? most : room_left(out)));
    return buf_check(out, err);
}

void output_number(struct buf *out, double x)
{
    char text[DECIMAL_MAX];

    buf_add(out, text, (size_t)(decimal_shortest(text, x) - text));
}
