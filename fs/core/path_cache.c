/* A list, and an index over it with linear probing. Nothing is ever removed
 * alone, and the list moves as it grows, so this is no hash_table. */
#include "fs/core/path_cache.h"

#include <stdlib.h>
#include <xxhash.h>

enum {
    FIRST_CAPACITY = 8
};

/* The path's slot, or the free one where it would go. The hash is seeded by an
 * address, so that no writer can choose paths that collide. */
static uint32_t *probe(const struct path_cache *cache, const char *path,
                       size_t length)
{
    for (uint64_t i = XXH3_64bits_withSeed(path, length, (uintptr_t)cache);;
         i++) {
        uint32_t *slot = &cache->slots[i & (2 * cache->capacity - 1)];

        if (*slot == 0)
            return slot;

        const struct route *route = &cache->list[*slot - 1];
        if (route->length == length &&
            memcmp(cache->paths.data + route->offset, path, length) == 0)
            return slot;
    }
}

struct route *path_cache_find(struct path_cache *cache, const char *path,
                              size_t length)
{
    const uint32_t slot = cache->count ? *probe(cache, path, length) : 0;

    if (slot == 0)
        return NULL;
    cache->next = slot;
    return &cache->list[slot - 1];
}

static bool grow(struct path_cache *cache)
{
    const uint32_t capacity =
        cache->capacity ? cache->capacity * 2 : FIRST_CAPACITY;
    struct route *list = reallocarray(cache->list, capacity, sizeof *list);

    if (!list)
        return false;
    cache->list = list;

    uint32_t *slots = calloc(capacity, 2 * sizeof *slots);
    if (!slots)
        return false;
    free(cache->slots);
    cache->slots = slots;
    cache->capacity = capacity;
    for (uint32_t i = 0; i < cache->count; i++)
        *probe(cache, cache->paths.data + list[i].offset, list[i].length) =
            i + 1;
    return true;
}

static struct route *add(struct path_cache *cache, const char *path,
                         size_t length)
{
    if (cache->count == MAX_ROUTES || cache->paths.failure ||
        cache->paths.size + length > MAX_ROUTE_BYTES)
        path_cache_clear(cache);
    if ((!cache->list || cache->count == cache->capacity) && !grow(cache))
        return NULL;

    struct route *route = &cache->list[cache->count];
    *route = (struct route){ .offset = (uint32_t)cache->paths.size,
                             .length = (uint32_t)length };
    buf_add(&cache->paths, path, length);
    if (cache->paths.failure)
        return NULL;
    *probe(cache, path, length) = cache->next = ++cache->count;
    return route;
}

struct route *path_cache_put(struct path_cache *cache, const char *path,
                             size_t length, struct node *node,
                             uint64_t generation)
{
    struct route *route = path_cache_find(cache, path, length);

    if (!route)
        route = add(cache, path, length);
    if (!route)
        return NULL;
    if (route->node != node) {
        node_release(route->node);
        route->node = node_retain(node);
        route->stamp = 0;
    }
    route->generation = generation;
    return route;
}

void path_cache_clear(struct path_cache *cache)
{
    for (uint32_t i = 0; cache->list && i < cache->count; i++)
        node_release(cache->list[i].node);
    free(cache->list);
    free(cache->slots);
    buf_free(&cache->paths);
    *cache = (struct path_cache){ 0 };
}
