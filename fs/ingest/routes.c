/* routes.c: a hash table with linear probing, at most half full. */
#include "fs/ingest/routes.h"

#include <stdlib.h>
#include <xxhash.h>

enum {
    FIRST_CAPACITY = 16
};

/* Seeded by an address, so that no writer can choose paths that collide. */
static uint32_t hash_of(const struct routes *routes, const char *path,
                        size_t length)
{
    return (uint32_t)XXH3_64bits_withSeed(path, length, (uintptr_t)routes);
}

/* The path's slot, or the free one where it would go. */
static inline struct route *probe(const struct routes *routes, uint32_t hash,
                                  const char *path, size_t length)
{
    for (uint32_t i = hash;; i++) {
        struct route *route = &routes->slots[i & (routes->capacity - 1)];

        if (!route->node ||
            (route->hash == hash && route->length == length &&
             memcmp(routes->paths.data + route->offset, path, length) == 0))
            return route;
    }
}

struct route *routes_find(const struct routes *routes, const char *path,
                          size_t length)
{
    if (routes->count == 0)
        return NULL;

    struct route *route =
        probe(routes, hash_of(routes, path, length), path, length);
    return route->node ? route : NULL;
}

static bool grow(struct routes *routes)
{
    struct routes larger = *routes;

    larger.capacity = routes->capacity ? routes->capacity * 2 : FIRST_CAPACITY;
    larger.slots = calloc(larger.capacity, sizeof *larger.slots);
    if (!larger.slots)
        return false;
    for (uint32_t i = 0; i < routes->capacity; i++) {
        const struct route *route = &routes->slots[i];

        if (route->node)
            *probe(&larger, route->hash, routes->paths.data + route->offset,
                   route->length) = *route;
    }
    free(routes->slots);
    *routes = larger;
    return true;
}

static struct route *add(struct routes *routes, const char *path, size_t length)
{
    if (routes->count == MAX_ROUTES || routes->paths.failure ||
        routes->paths.size + length > MAX_ROUTE_BYTES)
        routes_free(routes);
    if (routes->count == routes->capacity / 2 && !grow(routes))
        return NULL;

    const struct route fresh = { .hash = hash_of(routes, path, length),
                                 .offset = (uint32_t)routes->paths.size,
                                 .length = (uint32_t)length };
    buf_add(&routes->paths, path, length);
    if (routes->paths.failure)
        return NULL;

    struct route *route = probe(routes, fresh.hash, path, length);
    *route = fresh;
    routes->count++;
    return route;
}

struct route *routes_put(struct routes *routes, const char *path, size_t length,
                         struct node *node, uint64_t generation)
{
    struct route *route = routes_find(routes, path, length);

    if (!route)
        route = add(routes, path, length);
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

void routes_free(struct routes *routes)
{
    for (uint32_t i = 0; i < routes->capacity; i++)
        node_release(routes->slots[i].node);
    free(routes->slots);
    buf_free(&routes->paths);
    *routes = (struct routes){ 0 };
}
