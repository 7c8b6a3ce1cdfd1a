/* Open addressing, at most three quarters full. Nothing is ever removed alone:
 * a cache that is stale or at its bound starts afresh. */
#include "fs/net/rrdcached/path_cache.h"

#include <stdlib.h>
#include <xxhash.h>

enum {
    FIRST_SLOTS = 64,
    MOST_SLOTS = 1 << 19,
    MOST_NAME_BYTES = 32 << 20,
};

static uint32_t hash_of(const struct path_cache *cache, const char *name,
                        size_t length)
{
    return (uint32_t)XXH3_64bits_withSeed(name, length, cache->seed);
}

void path_cache_clear(struct path_cache *cache)
{
    for (uint32_t i = 0; i < cache->slot_count; i++)
        node_release(cache->slots[i].node);
    free(cache->slots);
    buf_free(&cache->names);
    *cache = (struct path_cache){ .generation = cache->generation };
}

struct path_entry *path_cache_find(struct path_cache *cache,
                                   uint64_t generation, const char *name,
                                   size_t length)
{
    if (cache->generation != generation) {
        path_cache_clear(cache);
        cache->generation = generation;
    }
    if (!cache->used)
        return NULL;

    const uint32_t hash = hash_of(cache, name, length);

    for (uint32_t i = hash;; i++) {
        struct path_entry *entry = &cache->slots[i & (cache->slot_count - 1)];

        if (!entry->node)
            return NULL;
        if (entry->hash == hash && entry->length == length &&
            memcmp(cache->names.data + entry->offset, name, length) == 0)
            return entry;
    }
}

static void place(struct path_entry *slots, uint32_t count,
                  const struct path_entry *entry)
{
    uint32_t i = entry->hash;

    while (slots[i & (count - 1)].node)
        i++;
    slots[i & (count - 1)] = *entry;
}

static bool grow(struct path_cache *cache)
{
    const uint32_t count =
        cache->slot_count ? cache->slot_count * 2 : FIRST_SLOTS;
    struct path_entry *slots = calloc(count, sizeof *slots);

    if (!slots)
        return false;
    for (uint32_t i = 0; i < cache->slot_count; i++)
        if (cache->slots[i].node)
            place(slots, count, &cache->slots[i]);
    free(cache->slots);
    cache->slots = slots;
    cache->slot_count = count;
    return true;
}

static bool is_crowded(const struct path_cache *cache)
{
    return cache->used >= cache->slot_count / 4 * 3;
}

void path_cache_add(struct path_cache *cache, const char *name, size_t length,
                    struct node *node, uint64_t writer)
{
    if (cache->names.failure || cache->names.size > MOST_NAME_BYTES ||
        (cache->slot_count == MOST_SLOTS && is_crowded(cache)))
        path_cache_clear(cache);
    if (!cache->used) /* so that no client can aim its names at one slot */
        cache->seed = (uint64_t)usec_of_clock(CLOCK_MONOTONIC);
    if (is_crowded(cache) && !grow(cache))
        return;

    const uint32_t offset = (uint32_t)cache->names.size;

    buf_add(&cache->names, name, length);
    if (cache->names.failure)
        return;
    place(cache->slots, cache->slot_count,
          &(struct path_entry){ .node = node_retain(node),
                                .writer = writer,
                                .hash = hash_of(cache, name, length),
                                .offset = offset,
                                .length = (uint32_t)length });
    cache->used++;
}
