/* routes.h: from a path, as one writer spells it, to the metric that they may
 * write. A bounded cache, so that a line costs no walk and no check of rights.
 * Zeroed, it is empty. One thread at a time.
 *
 * A route is stale unless its generation is the store's. A pointer to one lasts
 * until the next routes_put(). */
#pragma once

#include "store/store.h"

enum {
    MAX_ROUTES = 1 << 18,
    MAX_ROUTE_BYTES = 16 << 20, /* of all their paths */
};

struct route {
    struct node *node;       /* a reference */
    uint64_t generation;     /* store_names_generation() before it was found */
    usec stamp;              /* for origin.stamp */
    uint32_t offset, length; /* of its path in `paths` */
};

struct routes {
    struct route *list; /* in the order of their first lines */
    uint32_t *slots;    /* twice as many: an index in `list` plus 1, or 0 */
    uint32_t capacity;  /* of `list`: a power of 2, or 0 */
    uint32_t count;
    uint32_t next; /* the index after that of the last route used */
    struct buf paths;
};

/* NULL if there is none. */
struct route *routes_find(struct routes *routes, const char *path,
                          size_t length);

/* Collectors write their metrics in the same order each time. So this tries
 * whether the line starts with the next route's path and a space, which needs
 * neither a search for the path's end nor a hash. NULL if it does not. */
static inline struct route *routes_guess(struct routes *routes,
                                         const char *line, size_t length)
{
    if (routes->next >= routes->count)
        return NULL;

    struct route *route = &routes->list[routes->next];
    if (route->length >= length || line[route->length] != ' ' ||
        memcmp(routes->paths.data + route->offset, line, route->length) != 0)
        return NULL;
    routes->next++;
    return route;
}

/* Takes its own reference. When full, it first forgets the others. NULL
 * without memory. */
struct route *routes_put(struct routes *routes, const char *path, size_t length,
                         struct node *node, uint64_t generation);

void routes_free(struct routes *routes);
