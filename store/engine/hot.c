/* hot.c: which pages of a metric's file belong in memory.
 *
 * A block is *hot* if the metric is taking samples and a checkpoint within the
 * horizon will write to it: the heads, and the next stretch of each lane. After
 * each load, checkpoint or read, the hot blocks are asked for and all others
 * given back. That waits a moment, so that a burst of reads pays for its pages
 * once, but only for a few metrics, so that a sweep over all does not fill the
 * page cache. */
#include "store/engine/metric.h"

#define TENDING_DELAY SECONDS(3)

enum {
    MAX_WAITING_METRICS = 64
};

/* What marking needs of a metric, copied under the lock. */
struct heat {
    const struct layout *layout;
    struct head head;
    bool is_written;
    usec from, to;
    size_t page_bytes, pages;
};

static struct heat heat_of(const struct store *store,
                           const struct metric *metric)
{
    const struct layout *layout = &metric->shape->layout;
    const size_t page_bytes = store->io->page_bytes;
    struct heat heat = {
        .layout = layout,
        .head = metric->head,
        .is_written = metric->live && mode_is_on_disk(layout->definition->mode),
        .page_bytes = page_bytes,
        .pages =
            (size_t)(round_up(layout->file_bytes, page_bytes) / page_bytes),
    };

    if (heat.is_written) {
        const usec last_update = metric->live->state->last_update;

        heat.from = metric->saved_update > metric->head.kept_since &&
                            metric->saved_update <= last_update
                        ? metric->saved_update
                        : metric->head.kept_since;
        heat.to = last_update + store->options.settings.hot_horizon;
    }
    return heat;
}

/* The sectors of stream positions `begin` up to `end`; at least the first. */
static void mark_lane(const struct heat *heat, uint32_t index, uint64_t begin,
                      uint64_t end, uint8_t *blocks)
{
    const struct lane lane = layout_lane(heat->layout, heat->head.id, index);
    uint64_t position = begin - begin % LANE_PAYLOAD;

    for (uint64_t n = 0; n < lane.sectors && (n == 0 || position < end); n++) {
        blocks[lane_locate(&lane, position) / heat->page_bytes] |= PAGE_HOT;
        position += LANE_PAYLOAD;
    }
}

static void mark_hot(const struct heat *heat, uint8_t *blocks)
{
    const struct definition *definition = heat->layout->definition;
    const uint64_t row_bytes = layout_row_bytes(heat->layout);

    if (!heat->is_written)
        return;
    for (size_t i = 0;
         i * heat->page_bytes < 2 * (size_t)heat->layout->head_bytes; i++)
        blocks[i] |= PAGE_HOT;
    for (uint32_t i = 0; i < definition->archive_count; i++) {
        const uint64_t first =
            (uint64_t)row_newest(definition, i, heat->from) + 1;
        const uint64_t end = (uint64_t)row_newest(definition, i, heat->to) + 1;

        if (first < end)
            mark_lane(heat, i, first * row_bytes, end * row_bytes, blocks);
    }
    mark_lane(heat, definition->archive_count, heat->head.samples_end, 0,
              blocks);
}

/* Which blocks are hot, and which in memory. Unlocked. */
static int survey(struct io *io, const struct heat *heat, enum io_access access,
                  struct file *file, uint8_t **out, struct error *err)
{
    if (metric_file_open(io, heat->head.id, IO_READ, access, file, err) < 0)
        return error_set(err, EIO, "its file cannot be opened");
    if (file_size(file) != heat->layout->file_bytes)
        return error_set(err, EIO, "its file has the wrong size");
    AUTO_FREE uint8_t *blocks = malloc(heat->pages);
    if (!blocks)
        return error_no_memory(err);
    const int rc = io->resident(io, file->handle, blocks);
    if (rc < 0)
        return error_system(err, -rc, "ask which pages are in memory");
    for (size_t i = 0; i < heat->pages; i++)
        blocks[i] = blocks[i] ? PAGE_RESIDENT : 0;
    mark_hot(heat, blocks);
    *out = TAKE(blocks);
    return 0;
}

/* One hint for each run of blocks, hot or not, that has one out of place. */
static uint64_t give_hints(const struct file *file, const struct heat *heat,
                           const uint8_t *blocks, enum io_advice advice)
{
    const uint8_t hot = advice == IO_ADVISE_KEEP ? PAGE_HOT : 0;
    const uint8_t misplaced = hot ? PAGE_HOT : PAGE_RESIDENT;
    uint64_t hints = 0;

    for (size_t first = 0, end; first < heat->pages; first = end + 1) {
        bool needed = false;

        for (end = first; end < heat->pages && (blocks[end] & PAGE_HOT) == hot;
             end++)
            needed |= blocks[end] == misplaced;
        if (needed)
            file_advise(file, (uint64_t)first * heat->page_bytes,
                        (uint64_t)(end - first) * heat->page_bytes, advice);
        hints += needed;
    }
    return hints;
}

static void tend(struct store *store, struct metric *metric)
{
    struct heat heat = heat_of(store, metric);
    const enum io_access access = store->options.settings.io;
    struct file file = { 0 };
    AUTO_FREE uint8_t *blocks = NULL;
    uint64_t released = 0, kept = 0;
    struct error ignored;

    heat.is_written &= access != IO_DIRECT;
    engine_unlock(store);
    if (survey(store->io, &heat, access, &file, &blocks, &ignored) == 0) {
        released = give_hints(&file, &heat, blocks, IO_ADVISE_RELEASE);
        kept = give_hints(&file, &heat, blocks, IO_ADVISE_KEEP);
    }
    file_close(&file);
    engine_lock(store);
    store->counters.hints_release += released;
    store->counters.hints_keep += kept;
}

void hot_schedule(struct store *store, struct metric *metric)
{
    if (metric->tending || store->options.no_threads) {
        metric->tend_again = true;
        return;
    }
    metric->references++;
    metric->tending = true;
    metric->tend_again = false;
    metric->tend_at = usec_of_clock(CLOCK_MONOTONIC) + TENDING_DELAY;
    metric->next_tending = NULL;
    *(store->tending ? &store->tending_end->next_tending : &store->tending) =
        metric;
    store->tending_end = metric;
    if (store->tending_count++ % MAX_WAITING_METRICS == 0)
        pthread_cond_signal(&store->wake_keeper);
}

static bool is_crowded(const struct store *store)
{
    return store->tending_count > MAX_WAITING_METRICS;
}

usec hot_next_due(const struct store *store)
{
    if (!store->tending)
        return 0;
    return is_crowded(store) ? 1 : store->tending->tend_at;
}

void hot_tend_next(struct store *store)
{
    struct metric *metric = store->tending;
    const bool in_use = metric->tend_again && !is_crowded(store);

    store->tending = metric->next_tending;
    store->tending_count--;
    metric->tending = false;
    if (in_use)
        hot_schedule(store, metric);
    else if (metric->node && metric->shape)
        tend(store, metric);
    metric_release(store, metric);
}

static void visit_parts(const struct heat *heat, const uint8_t *blocks,
                        void (*visit)(void *context,
                                      const struct page_map *map),
                        void *context)
{
    const uint32_t archives = heat->layout->definition->archive_count;
    struct page_map map = {
        .part = PART_HEAD,
        .count = (2 * heat->layout->head_bytes - 1) / heat->page_bytes + 1,
        .blocks = blocks,
    };

    visit(context, &map);
    for (uint32_t i = 0; i <= archives; i++) {
        const struct lane lane = layout_lane(heat->layout, heat->head.id, i);
        const uint64_t end = lane.offset + lane.sectors * SECTOR_BYTES;

        if (lane.sectors == 0)
            continue;
        map.part = i < archives ? PART_ARCHIVE : PART_SAMPLES;
        map.archive = i;
        map.first_block = lane.offset / heat->page_bytes;
        map.count =
            (size_t)((end - 1) / heat->page_bytes + 1 - map.first_block);
        map.blocks = blocks + map.first_block;
        visit(context, &map);
    }
}

int store_pages(struct store *store, struct node *node,
                void (*visit)(void *context, const struct page_map *map),
                void *context, struct error *err)
{
    struct file file = { 0 };
    AUTO_FREE uint8_t *blocks = NULL;
    LOCKED(store);
    struct metric *metric = node->metric;

    if (!metric)
        return error_set(err, ENODATA, "not a metric");
    if (!metric->shape)
        return error_set(err, EIO, "the head of its file is damaged");
    const struct heat heat = heat_of(store, metric);
    metric_pin(metric);
    engine_unlock(store);
    const int rc = survey(store->io, &heat, IO_MMAP, &file, &blocks, err);
    file_close(&file);
    if (rc == 0)
        visit_parts(&heat, blocks, visit, context);
    engine_lock(store);
    metric_unpin(store, metric);
    return rc;
}
