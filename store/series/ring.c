#include "store/series/ring.h"

#include <stdlib.h>
#include <string.h>

bool ring_reserve(struct ring *ring, uint32_t width, uint32_t rows)
{
    if (rows <= ring->capacity)
        return true;
    const size_t size = (size_t)rows * width * sizeof(double);
    double *cells =
        ring->start == 0 ? realloc(ring->cells, size) : malloc(size);

    if (!cells)
        return false;
    if (ring->start != 0) {
        ring_copy_out(ring, width, ring->first, ring->count, cells);
        free(ring->cells);
    }
    ring->cells = cells;
    ring->capacity = rows;
    ring->start = 0;
    return true;
}

void ring_copy_out(const struct ring *ring, uint32_t width, int64_t first,
                   uint32_t count, double *out)
{
    const double *from = count ? ring_row(ring, width, first) : NULL;

    if (!from)
        return;
    const size_t wanted = (size_t)count * width;
    const size_t before_wrap =
        (size_t)ring->capacity * width - (size_t)(from - ring->cells);
    const size_t part = wanted < before_wrap ? wanted : before_wrap;

    memcpy(out, from, part * sizeof *out);
    memcpy(out + part, ring->cells, (wanted - part) * sizeof *out);
}

void ring_drop_before(struct ring *ring, int64_t n)
{
    if (n <= ring->first || ring->count == 0)
        return;
    const uint32_t dropped = n - ring->first < ring->count
                                 ? (uint32_t)(n - ring->first)
                                 : ring->count;

    ring->start = (ring->start + dropped) % ring->capacity;
    ring->first += dropped;
    ring->count -= dropped;
}

void ring_free(struct ring *ring)
{
    free(ring->cells);
    *ring = (struct ring){ 0 };
}
