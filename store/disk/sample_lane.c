#include "store/disk/sample_lane.h"

#include "store/base/cleanup.h"
#include "store/codec/chunk.h"

/* A trailer is an le64: the chunk's padded size in words, and above it the
 * whole seconds of its last sample. */
enum {
    WORD = sizeof(le64),
    SIZE_BITS = 24,
};

/* Samples that are to become one chunk. */
struct batch {
    struct cursor packed;
    uint32_t count;
    usec last;
};

/* A chunk must stay well below the budget even if it does not compress. */
static void cut_batches(const struct sample_log *samples, uint32_t width,
                        uint64_t budget, struct buf *batches)
{
    struct value values[MAX_SOURCES];
    struct cursor in = sample_log_cursor(samples);

    for (;;) {
        struct batch batch = { .packed = in };

        while (batch.count < CHUNK_MAX_SAMPLES &&
               batch.packed.left - in.left <= budget / 2 &&
               sample_unpack(&in, &batch.last, values, width))
            batch.count++;
        if (batch.count == 0)
            return;
        buf_add(batches, &batch, sizeof batch);
    }
}

static int encode(struct batch batch, uint32_t width, struct buf *out,
                  struct error *err)
{
    buf_clear(out);
    if (chunk_encode(&batch.packed, batch.count, width, out, err) < 0)
        return error_result(err);
    while (out->size % WORD && !out->failure)
        put_u8(out, 0);
    put_u64(out,
            (uint64_t)usec_seconds(batch.last) << SIZE_BITS | out->size / WORD);
    return buf_check(out, err);
}

int64_t sample_lane_write(const struct file *file, const struct layout *layout,
                          struct head *head, const struct sample_log *samples,
                          struct error *err)
{
    const struct definition *definition = layout->definition;
    const struct lane lane =
        layout_lane(layout, head->id, definition->archive_count);
    const size_t budget = (size_t)layout_samples_bytes(layout);
    AUTO(buf_free) struct buf batches = { 0 };
    AUTO(buf_free) struct buf chunk = { 0 };

    if (lane.sectors == 0 || samples->count == 0)
        return 0;
    AUTO_FREE char *stream = malloc(budget);
    if (!stream)
        return error_no_memory(err);
    cut_batches(samples, definition->input_count, budget, &batches);
    if (buf_check(&batches, err) < 0)
        return error_result(err);

    /* Newest first, so that no work goes into what the budget would drop. */
    size_t room = budget;
    for (size_t i = batches.size / sizeof(struct batch); i-- > 0 && room > 0;) {
        const struct batch *all = (const struct batch *)(void *)batches.data;

        if (encode(all[i], definition->input_count, &chunk, err) < 0)
            return error_result(err);
        const size_t part = chunk.size < room ? chunk.size : room;
        room -= part;
        memcpy(stream + room, chunk.data + chunk.size - part, part);
    }
    const size_t size = budget - room;
    const int rc = lane_write(file, &lane, room ? 0 : head->samples_end,
                              head->samples_end, stream + room, size);
    if (rc < 0)
        return error_system(err, -rc, "write exact samples");
    head->samples_end += size;
    return (int64_t)size;
}

void sample_lane_select(const struct sample_log *from, uint32_t width,
                        usec start, usec end, struct sample_log *out)
{
    struct value values[MAX_SOURCES];
    struct cursor in = sample_log_cursor(from);
    const uint8_t *first = in.at, *after = in.at;
    usec time;

    while (sample_unpack(&in, &time, values, width) && time <= end) {
        after = in.at;
        if (time <= start)
            first = after;
        else
            out->count++;
    }
    if (after != first)
        buf_add(&out->bytes, first, (size_t)(after - first));
}

struct place {
    uint64_t position;
    size_t size;
    int64_t last; /* seconds */
};

struct reading {
    const struct file *file;
    const struct layout *layout;
    struct lane lane;
    usec start, end;
    const struct salvage *salvage;
};

static int report(const struct reading *reading, int64_t start, int64_t end,
                  struct error *err)
{
    const struct definition *definition = reading->layout->definition;

    return reading->salvage->damaged(reading->salvage->context, definition,
                                     definition->archive_count, start, end,
                                     err);
}

/* Lists the chunks that end after the range starts, newest first. */
static int find_chunks(const struct reading *reading, uint64_t position,
                       struct buf *places, struct error *err)
{
    const uint64_t budget = layout_samples_bytes(reading->layout);
    const uint64_t oldest = position > budget ? position - budget : 0;
    int64_t later = usec_seconds(USEC_LATEST);

    while (position > oldest) {
        le64 stored;
        const int rc = lane_read(reading->file, &reading->lane, position - WORD,
                                 &stored, WORD);

        if (rc < 0)
            return error_system(err, -rc, "read exact samples");
        const uint64_t trailer = le64_get(stored);
        const size_t size = (size_t)(trailer % (1 << SIZE_BITS)) * WORD;
        const int64_t last = (int64_t)(trailer >> SIZE_BITS);
        if (last > later)
            return report(reading, 0, later, err);
        if (size == 0 || size + WORD > position - oldest ||
            last < usec_seconds(reading->start))
            break;
        position -= size + WORD;
        later = last;
        buf_add(places, &(struct place){ position, size, last },
                sizeof(struct place));
    }
    return 0;
}

/* `earlier` is the last second of the chunk before. */
static int read_chunk(const struct reading *reading, const struct place *place,
                      int64_t earlier, struct sample_log *out,
                      struct error *err)
{
    const uint32_t width = reading->layout->definition->input_count;
    AUTO(sample_log_free) struct sample_log samples = { 0 };
    AUTO_FREE void *bytes = malloc(place->size);

    if (!bytes)
        return error_no_memory(err);
    const int flags = lane_read(reading->file, &reading->lane, place->position,
                                bytes, place->size);
    if (flags < 0)
        return error_system(err, -flags, "read exact samples");
    if (flags == LANE_SOME_BLANK)
        return 0;
    const int rc =
        flags ? -EIO : chunk_decode(bytes, place->size, width, &samples, err);
    if (rc < 0)
        return rc == -EIO ? report(reading, earlier, place->last + 1, err) : rc;
    sample_lane_select(&samples, width, reading->start, reading->end, out);
    return buf_check(&out->bytes, err);
}

int sample_lane_read(const struct file *file, const struct layout *layout,
                     const struct head *head, usec start, usec end,
                     struct sample_log *out, const struct salvage *salvage,
                     struct error *err)
{
    const struct reading reading = {
        .file = file,
        .layout = layout,
        .lane =
            layout_lane(layout, head->id, layout->definition->archive_count),
        .start = start,
        .end = end,
        .salvage = salvage,
    };
    AUTO(buf_free) struct buf places = { 0 };
    int64_t earlier = 0;

    if (reading.lane.sectors == 0)
        return 0;
    if (find_chunks(&reading, head->samples_end, &places, err) < 0 ||
        buf_check(&places, err) < 0)
        return error_result(err);
    for (size_t i = places.size / sizeof(struct place);
         i-- > 0 && earlier <= usec_seconds(end);) {
        const struct place *place =
            (const struct place *)(void *)places.data + i;

        if (read_chunk(&reading, place, earlier, out, err) < 0)
            return error_result(err);
        earlier = place->last;
    }
    return 0;
}
