/* routes.c: a list, and a hash table over it with linear probing. */
#include "fs/ingest/routes.h"

#include <stdlib.h>
#include <xxhash.h>

enum {
    FIRST_CAPACITY = 8
};

/* The path's slot, or the free one where it would go. The hash is seeded by an
 * address, so that no writer can choose paths that collide. */
static uint32_t *probe(const struct routes *routes, const char *path,
                       size_t length)
{
    for (uint64_t i = XXH3_64bits_withSeed(path, length, (uintptr_t)routes);;
         i++) {
        uint32_t *slot = &routes->slots[i & (2 * routes->capacity - 1)];

        if (*slot == 0)
            return slot;

        const struct route *route = &routes->list[*slot - 1];
        if (route->length == length &&
            memcmp(routes->paths.data + route->offset, path, length) == 0)
            return slot;
    }
}

struct route *routes_find(struct routes *routes, const char *path,
                          size_t length)
{
    const uint32_t slot = routes->count ? *probe(routes, path, length) : 0;

    if (slot == 0)
        return NULL;
    routes->next = slot;
    return &routes->list[slot - 1];
}

static bool grow(struct routes *routes)
{
    const uint32_t capacity =
        routes->capacity ? routes->capacity * 2 : FIRST_CAPACITY;
    struct route *list = reallocarray(routes->list, capacity, sizeof *list);

    if (!list)
        return false;
    routes->list = list;

    uint32_t *slots = calloc(capacity, 2 * sizeof *slots);
    if (!slots)
        return false;
    free(routes->slots);
    routes->slots = slots;
    routes->capacity = capacity;
    for (uint32_t i = 0; i < routes->count; i++)
        *probe(routes, routes->paths.data + list[i].offset, list[i].length) =
            i + 1;
    return true;
}

static struct route *add(struct routes *routes, const char *path, size_t length)
{
    if (routes->count == MAX_ROUTES || routes->paths.failure ||
        routes->paths.size + length > MAX_ROUTE_BYTES)
        routes_free(routes);
    if ((!routes->list || routes->count == routes->capacity) && !grow(routes))
        return NULL;

    struct route *route = &routes->list[routes->count];
    *route = (struct route){ .offset = (uint32_t)routes->paths.size,
                             .length = (uint32_t)length };
    buf_add(&routes->paths, path, length);
    if (routes->paths.failure)
        return NULL;
    *probe(routes, path, length) = routes->next = ++routes->count;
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
    for (uint32_t i = 0; routes->list && i < routes->count; i++)
        node_release(routes->list[i].node);
    free(routes->list);
    free(routes->slots);
    buf_free(&routes->paths);
    *routes = (struct routes){ 0 };
}
