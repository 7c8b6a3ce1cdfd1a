#include "store/disk/lane.h"

#include <assert.h>

struct sector {
    uint8_t payload[LANE_PAYLOAD];
    le64 number;
    le64 checksum;
};
static_assert(sizeof(struct sector) == SECTOR_BYTES, "disk format");

enum {
    RUN_SECTORS = 64,       /* moved at once */
    READ_AHEAD_SECTORS = 16 /* a longer range is announced first */
};

static void fill(uint8_t *bytes, size_t size, uint64_t word)
{
    for (size_t i = 0; i < size; i += sizeof(le64))
        *(le64 *)(bytes + i) = le64_of(word);
}

/* Leaves in the payload what a reader of piece `number` is to see. */
static int judge(const struct lane *lane, struct sector *sector,
                 uint64_t number)
{
    const uint64_t found = le64_get(sector->number);

    if (found < number || !is_sealed(sector, sizeof *sector, lane->seed)) {
        fill(sector->payload, LANE_PAYLOAD, LANE_LOST);
        return LANE_SOME_LOST;
    }
    if (found > number) {
        fill(sector->payload, LANE_PAYLOAD, lane->blank);
        return LANE_SOME_BLANK;
    }
    return 0;
}

/* How many of the sectors that hold the range lie side by side in the file. */
static uint64_t adjacent(const struct lane *lane, uint64_t position,
                         size_t size)
{
    const uint64_t first = position / LANE_PAYLOAD;
    const uint64_t wanted = (position + size - 1) / LANE_PAYLOAD - first + 1;
    const uint64_t before_wrap = lane->sectors - first % lane->sectors;

    return wanted < before_wrap ? wanted : before_wrap;
}

static size_t run_length(const struct lane *lane, uint64_t position,
                         size_t size)
{
    const uint64_t count = adjacent(lane, position, size);

    return count < RUN_SECTORS ? (size_t)count : RUN_SECTORS;
}

static void read_ahead(const struct file *file, const struct lane *lane,
                       uint64_t position, size_t size)
{
    if (size <= (size_t)READ_AHEAD_SECTORS * LANE_PAYLOAD)
        return;
    const uint64_t count = adjacent(lane, position, size);
    const uint64_t all = lane_sectors_for(size);

    file_advise(file, lane_locate(lane, position), count * SECTOR_BYTES,
                IO_ADVISE_KEEP);
    if (count * LANE_PAYLOAD < position % LANE_PAYLOAD + size)
        file_advise(file, lane->offset, (all - count) * SECTOR_BYTES,
                    IO_ADVISE_KEEP);
}

/* A bad spot on the disk costs its own sectors, not the whole run. */
static int read_run(const struct file *file, uint64_t offset,
                    struct sector *run, size_t count)
{
    int rc = file_read(file, offset, run, count * sizeof *run);

    if (rc != -EIO)
        return rc;
    for (size_t i = 0; i < count; i++) {
        rc = file_read(file, offset + i * sizeof *run, &run[i], sizeof *run);
        if (rc == -EIO)
            memset(&run[i], 0, sizeof *run);
        else if (rc < 0)
            return rc;
    }
    return 0;
}

int lane_read(const struct file *file, const struct lane *lane,
              uint64_t position, void *data, size_t size)
{
    struct sector run[RUN_SECTORS];
    uint8_t *to = data;
    int flags = 0;

    read_ahead(file, lane, position, size);
    while (size > 0) {
        const size_t count = run_length(lane, position, size);
        const int rc = read_run(file, lane_locate(lane, position), run, count);

        if (rc < 0)
            return rc;
        for (size_t i = 0; i < count; i++) {
            const size_t skip = (size_t)(position % LANE_PAYLOAD);
            const size_t part =
                size < LANE_PAYLOAD - skip ? size : LANE_PAYLOAD - skip;

            flags |= judge(lane, &run[i], position / LANE_PAYLOAD);
            memcpy(to, run[i].payload + skip, part);
            to += part;
            position += part;
            size -= part;
        }
    }
    return flags;
}

int lane_write(const struct file *file, const struct lane *lane,
               uint64_t keep_from, uint64_t position, const void *data,
               size_t size)
{
    struct sector run[RUN_SECTORS];
    const uint8_t *from = data;

    if (keep_from < position && position % LANE_PAYLOAD) {
        const int rc =
            file_read(file, lane_locate(lane, position), run, sizeof *run);

        if (rc < 0)
            return rc;
        judge(lane, run, position / LANE_PAYLOAD);
    } else {
        fill(run->payload, LANE_PAYLOAD, lane->blank);
    }
    while (size > 0) {
        const uint64_t offset = lane_locate(lane, position);
        const size_t count = run_length(lane, position, size);

        for (size_t i = 0; i < count; i++) {
            const size_t skip = (size_t)(position % LANE_PAYLOAD);
            const size_t part =
                size < LANE_PAYLOAD - skip ? size : LANE_PAYLOAD - skip;

            memcpy(run[i].payload + skip, from, part);
            fill(run[i].payload + skip + part, LANE_PAYLOAD - skip - part,
                 lane->blank);
            run[i].number = le64_of(position / LANE_PAYLOAD);
            seal(&run[i], sizeof *run, lane->seed);
            from += part;
            position += part;
            size -= part;
        }
        const int rc = file_write(file, offset, run, count * sizeof *run);
        if (rc < 0)
            return rc;
    }
    return 0;
}
