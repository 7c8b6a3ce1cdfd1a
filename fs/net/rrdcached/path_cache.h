/* path_cache.h: from a file name, exactly as a client spells it, to its metric.
 * Bounded. One thread at a time. Zeroed, it is empty and ready. */
#pragma once

#include "store/store.h"

struct path_entry {
    struct node *node; /* a reference; NULL in a free slot */
    uint64_t writer;   /* the last session found to have the right to write */
    uint32_t hash;
    uint32_t offset, length; /* of the name, in `names` */
};

struct path_cache {
    uint64_t generation;
    uint64_t seed;
    struct path_entry *slots;
    uint32_t slot_count, used;
    struct buf names;
};

/* `generation` is store_names_generation(): a new one empties the cache. The
 * entry lasts until the next call. */
struct path_entry *path_cache_find(struct path_cache *cache,
                                   uint64_t generation, const char *name,
                                   size_t length);

/* Follows a path_cache_find() that missed. Does nothing without memory. */
void path_cache_add(struct path_cache *cache, const char *name, size_t length,
                    struct node *node, uint64_t writer);

void path_cache_clear(struct path_cache *cache);
