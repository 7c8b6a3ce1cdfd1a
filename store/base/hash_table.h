/* hash_table.h: chained hashing of things that carry their own link, so that
 * adding one cannot fail. A zeroed table is empty, and must not be moved. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "store/base/container.h"

struct hash_link {
    struct hash_link *next;
    uint64_t hash;
};

struct hash_table {
    struct hash_link **buckets; /* or NULL: all are on `only_bucket` */
    struct hash_link *only_bucket;
    size_t mask, count;
};

/* The chain on which all links with this hash are, among others. */
static inline struct hash_link *hash_table_chain(const struct hash_table *table,
                                                 uint64_t hash)
{
    return table->buckets ? table->buckets[hash & table->mask]
                          : table->only_bucket;
}

void hash_table_add(struct hash_table *table, struct hash_link *link,
                    uint64_t hash);
void hash_table_remove(struct hash_table *table, struct hash_link *link);

/* Frees the table, not what is in it. */
void hash_table_free(struct hash_table *table);
