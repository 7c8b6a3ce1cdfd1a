#include "fs/documents/rrd_copy.h"

#include <sys/mman.h>
#include <sys/param.h>

#include "fs/formats/rrd/rrd_file.h"
#include "store/base/cleanup.h"

/* The rows that lie within some bytes of the file. */
struct stretch {
    const struct image *base;
    size_t start, end;
};

/* Places first to last of one archive; empty if last < first. */
static struct row_range places_of(const struct stretch *stretch,
                                  uint32_t archive)
{
    const struct definition *definition = stretch->base->definition;
    const uint64_t at = rrd_file_archive_at(definition, archive);
    const uint64_t row = definition->source_count * sizeof(double);
    const uint64_t start = MAX(stretch->start, at);
    const uint64_t end =
        MIN(stretch->end, at + definition->archives[archive].rows * row);

    if (row == 0 || start >= end)
        return (struct row_range){ 0, -1 };
    return (struct row_range){ (int64_t)((start - at) / row),
                               (int64_t)((end - 1 - at) / row) };
}

/* Rows that are next to each other in the file are so in time too, except on
 * either side of the newest: so this takes two readings. */
struct reading {
    const struct stretch *stretch;
    bool after_newest;
};

static struct row_range rows_of(const struct reading *reading, uint32_t archive,
                                int64_t *first_place)
{
    const struct image *base = reading->stretch->base;
    const int64_t first = rrd_file_row_at(base, archive, 0);
    const int64_t pointer =
        row_newest(base->definition, archive, base->state->last_update) - first;
    const int64_t turn =
        reading->after_newest ? base->definition->archives[archive].rows : 0;
    struct row_range places = places_of(reading->stretch, archive);

    if (reading->after_newest)
        places.first = MAX(places.first, pointer + 1);
    else
        places.last = MIN(places.last, pointer);
    *first_place = places.first;
    return (struct row_range){ first + places.first - turn,
                               first + places.last - turn };
}

static int select_rows(void *context, const struct definition *definition,
                       const struct state *state, struct selection *selection,
                       struct error *err)
{
    const struct reading *reading = context;
    int64_t place;

    (void)state;
    (void)err;

    /* Redefined meanwhile, it has no such rows. They read as unknown, and what
     * was not changed is never taken from the copy. */
    if (!rrd_copy_same_layout(definition, reading->stretch->base->definition))
        return 0;
    for (uint32_t i = 0; i < definition->archive_count; i++)
        selection->rows[i] = rows_of(reading, i, &place);
    return 0;
}

static int serve_rows(struct rrd_copy *copy, struct store *store,
                      struct node *node, struct reading *reading,
                      struct error *err)
{
    const struct definition *definition = copy->base->definition;
    const size_t row_size = definition->source_count * sizeof(double);
    const struct stretch *stretch = reading->stretch;
    AUTO(image_freep) struct image *image = NULL;
    uint8_t row[MAX_SOURCES * sizeof(double)];

    for (uint32_t i = 0; i < definition->archive_count; i++) {
        int64_t place;
        const struct row_range rows = rows_of(reading, i, &place);
        const bool seasonal =
            function_is_seasonal(definition->archives[i].function);
        size_t at = (size_t)rrd_file_archive_at(definition, i) +
                    (size_t)place * row_size;

        if (rows.first > rows.last)
            continue;
        if (!seasonal && !image &&
            store_read(store, node, select_rows, reading, &image, err) < 0)
            return error_result(err);

        const struct image *from =
            seasonal || !rrd_copy_same_layout(image->definition, definition)
                ? copy->base
                : image;

        for (int64_t n = rows.first; n <= rows.last; n++, at += row_size) {
            const size_t start = MAX(at, stretch->start);

            rrd_file_write_row(image_row(from, i, n), definition->source_count,
                               row);
            memcpy(copy->served + start, row + (start - at),
                   MIN(at + row_size, stretch->end) - start);
        }
    }
    return 0;
}

static size_t mapped_size(const struct rrd_copy *copy)
{
    return 2 * copy->size + copy->size / RRD_BLOCK + 1;
}

static int begin(struct rrd_copy *copy, struct store *store, struct node *node,
                 struct error *err)
{
    AUTO(image_freep) struct image *base = NULL;

    if (store_read(store, node, NULL, NULL, &base, err) < 0)
        return error_result(err);
    if (base->definition->has_events)
        return error_set(err, EROFS,
                         "a metric of events has no rows to change");
    copy->size = (size_t)rrd_file_size(base->definition);

    /* Unlike calloc()'s, these pages are sure to cost nothing until touched. */
    uint8_t *memory = mmap(NULL, mapped_size(copy), PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

    if (memory == MAP_FAILED)
        return error_no_memory(err);
    madvise(memory, mapped_size(copy), MADV_NOHUGEPAGE);
    if (rrd_file_write_head(base, memory, err) < 0) {
        munmap(memory, mapped_size(copy));
        return error_result(err);
    }
    copy->served = memory;
    copy->written = memory + copy->size;
    copy->filled = (bool *)(memory + 2 * copy->size);
    copy->base = TAKE(base);
    return 0;
}

int rrd_copy_fill(struct rrd_copy *copy, struct store *store, struct node *node,
                  uint64_t offset, uint64_t size, struct error *err)
{
    if (!copy->base && begin(copy, store, node, err) < 0)
        return error_result(err);

    const size_t end = (size_t)MIN(offset + size, copy->size);

    for (size_t block = (size_t)MIN(offset, end) / RRD_BLOCK;
         offset < end && block * RRD_BLOCK < end; block++) {
        size_t last = block;

        if (copy->filled[block])
            continue;
        while ((last + 1) * RRD_BLOCK < end && !copy->filled[last + 1])
            last++;

        const struct stretch stretch = { copy->base, block * RRD_BLOCK,
                                         MIN((last + 1) * RRD_BLOCK,
                                             copy->size) };

        if (serve_rows(copy, store, node, &(struct reading){ &stretch, false },
                       err) < 0 ||
            serve_rows(copy, store, node, &(struct reading){ &stretch, true },
                       err) < 0)
            return error_result(err);
        memcpy(copy->written + stretch.start, copy->served + stretch.start,
               stretch.end - stretch.start);
        memset(copy->filled + block, true, last - block + 1);
    }
    return 0;
}

size_t rrd_copy_changed_cells(const struct rrd_copy *copy)
{
    size_t count = 0;

    for (size_t at = (size_t)rrd_file_head_size(copy->base->definition);
         at < copy->size;) {
        const size_t block = at / RRD_BLOCK;
        const bool *next = memchr(copy->filled + block, true,
                                  copy->size / RRD_BLOCK + 1 - block);

        if (!next)
            break;

        /* On 32-bit hosts a cell may lie across two blocks. */
        const size_t start = (size_t)(next - copy->filled) * RRD_BLOCK;
        const size_t end = MIN(start + RRD_BLOCK, copy->size);

        if (at < start)
            at += (start - at) / sizeof(double) * sizeof(double);
        for (; at < end; at += sizeof(double))
            count += memcmp(copy->served + at, copy->written + at,
                            sizeof(double)) != 0;
    }
    return count;
}

bool rrd_copy_same_layout(const struct definition *a,
                          const struct definition *b)
{
    bool same = a->step == b->step && a->has_events == b->has_events &&
                a->source_count == b->source_count &&
                a->archive_count == b->archive_count;

    for (uint32_t i = 0; same && i < a->source_count; i++)
        same = (a->sources[i].type == SOURCE_COMPUTE) ==
               (b->sources[i].type == SOURCE_COMPUTE);
    for (uint32_t i = 0; same && i < a->archive_count; i++)
        same = a->archives[i].function == b->archives[i].function &&
               a->archives[i].steps == b->archives[i].steps &&
               a->archives[i].rows == b->archives[i].rows;
    return same;
}

void rrd_copy_free(struct rrd_copy *copy)
{
    if (copy->base)
        munmap(copy->served, mapped_size(copy));
    image_free(TAKE(copy->base));
}
