#include "store/disk/sample_lane.h"

#include "store/base/cleanup.h"
#include "store/codec/chunk.h"

/* A trailer is an le64: the chunk's padded size in words, and above it the
 * whole seconds of its last sample, and two flags. The origin is a trailer
 * alone, with its own seconds, or 0 if it floats. */
enum {
    WORD = sizeof(le64),
    SIZE_BITS = 24,
    SECONDS_BITS = 38,
};
#define IS_ORIGIN (UINT64_C(1) << 62)
#define IS_LATE (UINT64_C(1) << 63)

/* Samples that are to become one chunk. */
struct batch {
    struct cursor packed;
    uint32_t count;
    usec last;
    uint64_t flags;
};

/* A chunk must stay well below the budget even if it does not compress. */
static void cut_batches(const struct sample_log *samples, uint32_t width,
                        uint64_t budget, uint64_t flags, struct buf *batches)
{
    struct value values[MAX_SOURCES];
    struct cursor in = sample_log_cursor(samples);

    for (;;) {
        struct batch batch = { .packed = in, .flags = flags };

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
    put_u64(out, batch.flags | (uint64_t)usec_seconds(batch.last) << SIZE_BITS |
                     out->size / WORD);
    return buf_check(out, err);
}

/* Unless the bytes fill the budget, those before them are still wanted. */
static int add_bytes(const struct file *file, struct lane lane, uint64_t end,
                     const char *bytes, size_t size, bool fill_it)
{
    struct lane_writer writer;

    lane_begin(&writer, file, lane, (struct lane_span){ 0, fill_it ? 0 : end },
               (struct lane_span){ end, end + size });
    const int rc = lane_put(&writer, end, bytes, size);
    return rc < 0 ? rc : lane_end(&writer);
}

int64_t sample_lane_write(const struct file *file, const struct layout *layout,
                          struct head *head, const struct image *image,
                          struct error *err)
{
    const struct definition *definition = layout->definition;
    const struct lane lane =
        layout_lane(layout, head->id, definition->archive_count);
    const size_t budget = (size_t)layout_samples_bytes(layout);
    AUTO(buf_free) struct buf batches = { 0 };
    AUTO(buf_free) struct buf chunk = { 0 };
    AUTO(sample_log_free) struct sample_log late = { 0 };

    if (image->amended)
        amendments_sort_into(image->amended, 0, &late, definition->input_count);
    if (buf_check(&late.bytes, err) < 0)
        return error_result(err);
    if (lane.sectors == 0 || image->samples.count + late.count == 0)
        return 0;
    AUTO_FREE char *stream = malloc(budget);
    if (!stream)
        return error_no_memory(err);
    cut_batches(&image->samples, definition->input_count, budget, 0, &batches);
    cut_batches(&late, definition->input_count, budget, IS_LATE, &batches);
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
    if (head->samples_end == 0 && image->origin != ORIGIN_UNKNOWN && room > 0) {
        const le64 origin = le64_of(
            IS_ORIGIN | (uint64_t)usec_seconds(image->origin) << SIZE_BITS);

        room -= WORD;
        memcpy(stream + room, &origin, WORD);
    }

    const size_t size = budget - room;
    const int rc = add_bytes(file, lane, head->samples_end, stream + room, size,
                             room == 0);
    if (rc < 0)
        return error_system(err, -rc, "write exact samples");
    head->samples_end += size;
    return (int64_t)size;
}

bool sample_lane_select(struct cursor in, uint32_t width, usec start, usec end,
                        struct sample_log *out)
{
    struct value values[MAX_SOURCES];
    const uint8_t *begin = in.at, *first = in.at, *after = in.at;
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
    return first != begin;
}

struct place {
    uint64_t position;
    size_t size;
    int64_t last; /* seconds */
    bool late;
};

struct reading {
    const struct file *file;
    const struct layout *layout;
    struct lane lane;
    usec start, end;
    const struct salvage *salvage;
    struct image *image;
    bool reaches;
};

static int report(const struct reading *reading, int64_t start, int64_t end,
                  struct error *err)
{
    const struct definition *definition = reading->layout->definition;

    reading->image->origin = ORIGIN_UNKNOWN;
    return reading->salvage->damaged(reading->salvage->context, definition,
                                     definition->archive_count, start, end,
                                     err);
}

/* Lists the chunks that end after the range starts, newest first. A late chunk
 * has no sample later than the chunk before it. */
static int find_chunks(struct reading *reading, uint64_t position,
                       struct buf *places, struct error *err)
{
    const uint64_t budget = layout_samples_bytes(reading->layout);
    const uint64_t oldest = position > budget ? position - budget : 0;
    int64_t later = usec_seconds(USEC_LATEST);

    while (position > oldest && !reading->reaches) {
        le64 stored;
        const int flags = lane_read(reading->file, &reading->lane,
                                    position - WORD, &stored, WORD);

        if (flags < 0)
            return error_system(err, -flags, "read exact samples");
        const uint64_t trailer = le64_get(stored);
        const size_t size = (size_t)(trailer % (1 << SIZE_BITS)) * WORD;
        const struct place place = { position - size - WORD, size,
                                     (int64_t)((trailer >> SIZE_BITS) %
                                               (UINT64_C(1) << SECONDS_BITS)),
                                     trailer & IS_LATE };

        if (trailer == LANE_OVERWRITTEN)
            break;
        if (place.last > later)
            return report(reading, 0, later, err);
        if (trailer & IS_ORIGIN) {
            reading->image->origin =
                place.last ? SECONDS(place.last) : ORIGIN_FLOATS;
            reading->reaches = true;
        }
        if (size == 0 || size + WORD > position - oldest)
            break;
        position = place.position;
        if (place.late)
            reading->image->late_bytes += (uint32_t)(size + WORD);
        else
            later = place.last;
        if (place.last >= usec_seconds(reading->start))
            buf_add(places, &place, sizeof place);
        else
            reading->reaches = !place.late;
    }
    return 0;
}

static int take_late(struct reading *reading, const struct sample_log *samples,
                     struct error *err)
{
    struct image *image = reading->image;
    const uint32_t width = image->definition->input_count;
    AUTO(sample_log_free) struct sample_log selected = { 0 };

    sample_lane_select(sample_log_cursor(samples), width, reading->start,
                       reading->end, &selected);
    if (!image->amended)
        image->amended = amendments_new(image->definition);
    if (selected.bytes.failure || !image->amended ||
        !amendments_put_samples(image->amended, &selected, width))
        return error_no_memory(err);
    return 0;
}

/* `earlier` is the last second of the chunk before. */
static int read_chunk(struct reading *reading, const struct place *place,
                      int64_t earlier, struct error *err)
{
    const uint32_t width = reading->layout->definition->input_count;
    struct sample_log *out = &reading->image->samples;
    AUTO(sample_log_free) struct sample_log samples = { 0 };
    AUTO_FREE void *bytes = malloc(place->size);

    if (!bytes)
        return error_no_memory(err);
    const int flags = lane_read(reading->file, &reading->lane, place->position,
                                bytes, place->size);
    if (flags < 0)
        return error_system(err, -flags, "read exact samples");
    if (flags == LANE_SOME_OVERWRITTEN) {
        reading->image->origin = ORIGIN_UNKNOWN;
        return 0;
    }

    const int rc =
        flags ? -EIO : chunk_decode(bytes, place->size, width, &samples, err);
    if (rc < 0)
        return rc == -EIO ? report(reading, earlier, place->last + 1, err) : rc;
    if (place->late)
        return take_late(reading, &samples, err);
    reading->reaches |= sample_lane_select(sample_log_cursor(&samples), width,
                                           reading->start, reading->end, out);
    return buf_check(&out->bytes, err);
}

int sample_lane_read(const struct file *file, const struct layout *layout,
                     const struct head *head, usec start, usec end,
                     struct image *image, const struct salvage *salvage,
                     struct error *err)
{
    struct reading reading = {
        .file = file,
        .layout = layout,
        .lane =
            layout_lane(layout, head->id, layout->definition->archive_count),
        .start = start,
        .end = end,
        .salvage = salvage,
        .image = image,
    };
    AUTO(buf_free) struct buf places = { 0 };
    int64_t earlier = 0;

    if (reading.lane.sectors == 0)
        return 0;
    if (find_chunks(&reading, head->samples_end, &places, err) < 0 ||
        buf_check(&places, err) < 0)
        return error_result(err);
    for (size_t i = places.size / sizeof(struct place); i-- > 0;) {
        const struct place *place =
            (const struct place *)(void *)places.data + i;

        if ((place->late || earlier <= usec_seconds(end)) &&
            read_chunk(&reading, place, place->late ? 0 : earlier, err) < 0)
            return error_result(err);
        if (!place->late)
            earlier = place->last;
    }
    return reading.reaches;
}
