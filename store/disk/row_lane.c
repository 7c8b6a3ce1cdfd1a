#include "store/disk/row_lane.h"

#include <math.h>

enum {
    PIECE_CELLS = 64 * LANE_PAYLOAD / sizeof(le64)
};

int64_t row_lane_oldest_on_disk(const struct layout *layout,
                                const struct head *head, uint32_t archive,
                                usec last_update)
{
    const struct definition *definition = layout->definition;
    const int64_t kept = row_newest(definition, archive, head->kept_since) + 1;
    const int64_t oldest = row_oldest(definition, archive, last_update);

    return kept > oldest ? kept : oldest;
}

static le64 cell_encode(double x)
{
    return le64_of(isnan(x) ? CELL_UNKNOWN : bits_of_double(x));
}

int64_t row_lane_write(const struct file *file, const struct layout *layout,
                       const struct head *head, uint32_t archive,
                       const struct ring *ring, usec last_update,
                       struct error *err)
{
    const struct lane lane = layout_lane(layout, head->id, archive);
    const uint32_t width = layout->definition->source_count;
    const int64_t last = row_newest(layout->definition, archive, last_update);
    const int64_t oldest =
        row_lane_oldest_on_disk(layout, head, archive, last_update);
    const uint64_t keep_from = (uint64_t)oldest * layout_row_bytes(layout);
    le64 piece[PIECE_CELLS];
    size_t used = 0;

    const int64_t first = ring->first > oldest ? ring->first : oldest;
    if (lane.sectors == 0 || ring->count == 0 || first > last)
        return 0;
    const uint64_t begin = (uint64_t)first * layout_row_bytes(layout);
    uint64_t position = begin;

    for (int64_t n = first; n <= last; n++) {
        const double *row = ring_row(ring, width, n);

        for (uint32_t i = 0; i < width; i++)
            piece[used++] = cell_encode(row ? row[i] : NAN);
        if (n < last && used + width <= PIECE_CELLS)
            continue;
        const int rc = lane_write(file, &lane, keep_from, position, piece,
                                  used * sizeof *piece);
        if (rc < 0)
            return error_system(err, -rc, "write archive %u", archive);
        position += used * sizeof *piece;
        used = 0;
    }
    return (int64_t)(position - begin);
}

/* Decodes in place. False if a cell is lost; it is then unknown. */
static bool row_decode(double *row, uint32_t width)
{
    bool whole = true;

    for (uint32_t i = 0; i < width; i++) {
        le64 stored;

        memcpy(&stored, &row[i], sizeof stored);
        uint64_t bits = le64_get(stored);
        if (bits == LANE_LOST) {
            bits = CELL_UNKNOWN;
            whole = false;
        }
        row[i] = double_of_bits(bits);
    }
    return whole;
}

int row_lane_read(const struct file *file, const struct layout *layout,
                  const struct head *head, uint32_t archive, int64_t first,
                  uint32_t count, double *cells, const struct salvage *salvage,
                  struct error *err)
{
    const struct definition *definition = layout->definition;
    const struct lane lane = layout_lane(layout, head->id, archive);
    const uint32_t width = definition->source_count;
    const int64_t seconds = row_seconds(definition, archive);
    uint32_t lost = 0; /* rows, just before row i */

    int rc = lane_read(file, &lane, (uint64_t)first * layout_row_bytes(layout),
                       cells, (size_t)(count * layout_row_bytes(layout)));
    if (rc < 0)
        return error_system(err, -rc, "read archive %u", archive);
    for (uint32_t i = 0; i <= count; i++) {
        if (i < count && !row_decode(cells + (size_t)i * width, width)) {
            lost++;
        } else if (lost > 0) {
            const int64_t last = first + i - 1;

            rc = salvage->damaged(salvage->context, definition, archive,
                                  (last - lost) * seconds, last * seconds, err);
            if (rc < 0)
                return rc;
            lost = 0;
        }
    }
    return 0;
}
