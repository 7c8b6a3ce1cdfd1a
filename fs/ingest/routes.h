/* routes.h: from a path, as one writer spells it, to the metric that they may
 * write. A bounded cache, so that a line costs no walk and no check of rights.
 * Zeroed, it is empty. One thread at a time. */
#pragma once

#include "store/store.h"

enum {
    MAX_ROUTES = 1 << 18,
    MAX_ROUTE_BYTES = 16 << 20, /* of all their paths */
};

struct route {
    struct node *node;   /* a reference; NULL in a free slot */
    uint64_t generation; /* store_names_generation() before it was found */
    usec stamp;          /* for origin.stamp */
    uint32_t hash;
    uint32_t offset, length; /* of its path in `paths` */
};

struct routes {
    struct route *slots;
    uint32_t capacity; /* a power of 2, or 0 */
    uint32_t count;
    struct buf paths;
};

/* NULL if there is none. It is stale unless its generation is the store's. A
 * route lasts until the next routes_put(). */
struct route *routes_find(const struct routes *routes, const char *path,
                          size_t length);

/* Takes its own reference. When full, it first forgets the others. NULL
 * without memory. */
struct route *routes_put(struct routes *routes, const char *path, size_t length,
                         struct node *node, uint64_t generation);

void routes_free(struct routes *routes);
