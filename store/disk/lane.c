#include "store/disk/lane.h"

#include <assert.h>
#include <sys/param.h>

static_assert(sizeof(struct lane_sector) == SECTOR_BYTES, "disk format");

enum {
    NUMBER_BITS = 42,
    MAX_SKIPPED = (1 << (64 - NUMBER_BITS)) - 1,
    READ_AHEAD_SECTORS = LANE_RUN /* a longer range is announced first */
};

static void fill(uint8_t *bytes, size_t size, uint64_t word)
{
    for (size_t i = 0; i < size; i += sizeof(le64))
        *(le64 *)(bytes + i) = le64_of(word);
}

static uint64_t number_of(const struct lane_sector *sector)
{
    return le64_get(sector->number) % (UINT64_C(1) << NUMBER_BITS);
}

static uint64_t skipped_before(const struct lane_sector *sector)
{
    return le64_get(sector->number) >> NUMBER_BITS;
}

enum verdict {
    GOOD,
    LATER,
    EARLIER, /* or never written */
    BROKEN,
};

static enum verdict verdict_on(const struct lane *lane,
                               const struct lane_sector *sector,
                               uint64_t number)
{
    static const struct lane_sector zeros;

    if (!is_sealed(sector, sizeof *sector, lane->seed))
        return memcmp(sector, &zeros, sizeof zeros) == 0 ? EARLIER : BROKEN;
    return number_of(sector) == number  ? GOOD
           : number_of(sector) > number ? LATER
                                        : EARLIER;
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

    return count < LANE_RUN ? (size_t)count : LANE_RUN;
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
                    struct lane_sector *run, size_t count)
{
    int rc = file_read(file, offset, run, count * sizeof *run);

    if (rc != -EIO)
        return rc;
    for (size_t i = 0; i < count; i++) {
        rc = file_read(file, offset + i * sizeof *run, &run[i], sizeof *run);
        if (rc == -EIO)
            memset(&run[i], 1, sizeof *run); /* zeros may be harmless */
        else if (rc < 0)
            return rc;
    }
    return 0;
}

/* The pieces that the first good sector after piece `number` has skipped; with
 * none, an empty span after all that was searched. */
static int find_gap(const struct file *file, const struct lane *lane,
                    uint64_t number, struct lane_span *gap)
{
    struct lane_sector run[LANE_RUN];
    const uint64_t end = number + lane->sectors;

    for (uint64_t at = number + 1; at < end;) {
        const size_t count = run_length(lane, at * LANE_PAYLOAD,
                                        (size_t)(end - at) * LANE_PAYLOAD);
        const int rc =
            read_run(file, lane_locate(lane, at * LANE_PAYLOAD), run, count);

        if (rc < 0)
            return rc;
        for (size_t i = 0; i < count; i++, at++) {
            const enum verdict verdict = verdict_on(lane, &run[i], at);
            const uint64_t skipped = skipped_before(&run[i]);

            if (verdict != GOOD && verdict != LATER)
                continue;
            /* A later turn may have taken the very sector that could tell. */
            *gap = (struct lane_span){
                verdict == GOOD && skipped < at ? at - skipped : 0, at
            };
            return 0;
        }
    }
    *gap = (struct lane_span){ end, end };
    return 0;
}

/* Makes the sector what a reader of piece `number` is to see. Returns as
 * lane_read() does. `gap` starts zeroed, and saves searching again. */
static int judge(const struct file *file, const struct lane *lane,
                 struct lane_sector *sector, uint64_t number,
                 struct lane_span *gap)
{
    const enum verdict verdict = verdict_on(lane, sector, number);

    if (verdict == GOOD)
        return 0;
    const int rc = verdict == EARLIER && number >= gap->end
                       ? find_gap(file, lane, number, gap)
                       : 0;
    if (rc < 0)
        return rc;

    const bool skipped = verdict == EARLIER && number >= gap->start;
    const uint64_t before = skipped ? number - gap->start : 0;
    sector->number = le64_of(MIN(before, MAX_SKIPPED) << NUMBER_BITS);
    fill(sector->payload, LANE_PAYLOAD,
         skipped            ? lane->blank
         : verdict == LATER ? LANE_OVERWRITTEN
                            : LANE_LOST);
    return skipped            ? 0
           : verdict == LATER ? LANE_SOME_OVERWRITTEN
                              : LANE_SOME_LOST;
}

int lane_read(const struct file *file, const struct lane *lane,
              uint64_t position, void *data, size_t size)
{
    struct lane_sector run[LANE_RUN];
    struct lane_span gap = { 0 };
    uint8_t *to = data;
    int flags = 0;

    read_ahead(file, lane, position, size);
    while (size > 0) {
        const size_t count = run_length(lane, position, size);
        int rc = read_run(file, lane_locate(lane, position), run, count);

        for (size_t i = 0; rc >= 0 && i < count; i++) {
            const size_t skip = (size_t)(position % LANE_PAYLOAD);
            const size_t part = MIN(size, LANE_PAYLOAD - skip);

            rc = judge(file, lane, &run[i], position / LANE_PAYLOAD, &gap);
            flags |= rc;
            memcpy(to, run[i].payload + skip, part);
            to += part;
            position += part;
            size -= part;
        }
        if (rc < 0)
            return rc;
    }
    return flags;
}

void lane_begin(struct lane_writer *writer, const struct file *file,
                struct lane lane, struct lane_span held,
                struct lane_span wanted)
{
    writer->file = file;
    writer->lane = lane;
    writer->held = held.start < held.end ? held : (struct lane_span){ 0 };
    writer->wanted = wanted;
    writer->next = wanted.start / LANE_PAYLOAD;
    writer->count = 0;
}

static int flush(struct lane_writer *writer)
{
    const size_t count = writer->count;

    for (size_t i = 0; i < count; i++)
        seal(&writer->run[i], sizeof *writer->run, writer->lane.seed);
    writer->count = 0;
    return count
               ? file_write(writer->file,
                            lane_locate(&writer->lane,
                                        number_of(writer->run) * LANE_PAYLOAD),
                            writer->run, count * sizeof *writer->run)
               : 0;
}

/* What the lane holds of that piece, and blanks for the rest. */
static int load(const struct lane_writer *writer, uint64_t number,
                struct lane_sector *sector)
{
    const uint64_t start = number * LANE_PAYLOAD;
    size_t kept = 0;

    sector->number = le64_of(0);
    if (start < writer->held.end && start + LANE_PAYLOAD > writer->held.start) {
        int rc = file_read(writer->file, lane_locate(&writer->lane, start),
                           sector, sizeof *sector);

        if (rc == 0)
            rc = judge(writer->file, &writer->lane, sector, number,
                       &(struct lane_span){ 0 });
        if (rc < 0)
            return rc;
        kept = (size_t)MIN(writer->held.end - start, LANE_PAYLOAD);
    }
    fill(sector->payload + kept, LANE_PAYLOAD - kept, writer->lane.blank);
    return 0;
}

/* Makes that piece the one being written. */
static int turn_to(struct lane_writer *writer, uint64_t number)
{
    const uint64_t first_held = writer->held.start / LANE_PAYLOAD;
    const uint64_t after_held =
        round_up(writer->held.end, LANE_PAYLOAD) / LANE_PAYLOAD;
    int rc = 0;

    if (writer->count > 0 && number + 1 == writer->next)
        return 0;
    /* The first that is held has to tell of those skipped before it. */
    if (writer->next <= first_held && first_held < number &&
        writer->wanted.start < writer->held.start)
        rc = turn_to(writer, first_held);
    if (rc == 0 &&
        (number != writer->next || number % writer->lane.sectors == 0 ||
         writer->count == LANE_RUN))
        rc = flush(writer);

    struct lane_sector *sector = &writer->run[writer->count];
    if (rc < 0 || (rc = load(writer, number, sector)) < 0)
        return rc;
    const uint64_t accounted =
        number > first_held ? MAX(writer->next, after_held) : writer->next;
    const uint64_t skipped =
        MAX(skipped_before(sector), number - MIN(number, accounted));

    sector->number = le64_of(MIN(skipped, MAX_SKIPPED) << NUMBER_BITS | number);
    writer->count++;
    writer->next = number + 1;
    return 0;
}

int lane_put(struct lane_writer *writer, uint64_t position, const void *data,
             size_t size)
{
    for (const uint8_t *from = data; size > 0;) {
        const size_t skip = (size_t)(position % LANE_PAYLOAD);
        const size_t part = MIN(size, LANE_PAYLOAD - skip);
        const int rc = turn_to(writer, position / LANE_PAYLOAD);

        if (rc < 0)
            return rc;
        memcpy(writer->run[writer->count - 1].payload + skip, from, part);
        from += part;
        position += part;
        size -= part;
    }
    return 0;
}

int lane_end(struct lane_writer *writer)
{
    const struct lane_span held = writer->held, wanted = writer->wanted;
    int rc = 0;

    if (wanted.end > MAX(held.end, wanted.start))
        rc = turn_to(writer, (wanted.end - 1) / LANE_PAYLOAD);
    else if (wanted.start < held.start &&
             writer->next <= held.start / LANE_PAYLOAD)
        rc = turn_to(writer, held.start / LANE_PAYLOAD);
    return rc < 0 ? rc : flush(writer);
}
