/* shape.c: one copy of each distinct definition. */
#include "store/engine/metric.h"

struct shape *shape_by_key(struct store *store, uint64_t key)
{
    for (struct hash_link *link = hash_table_chain(&store->shapes, key); link;
         link = link->next) {
        struct shape *shape = CONTAINER_OF(link, struct shape, link);

        if (link->hash == key) {
            shape->users++;
            return shape;
        }
    }
    return NULL;
}

static struct shape *find_or_add(struct store *store,
                                 const struct definition *definition)
{
    struct shape *fresh = calloc(1, sizeof *fresh);
    struct error ignored;

    if (!fresh || layout_init(&fresh->layout, definition, &ignored) < 0) {
        free(fresh);
        return NULL;
    }
    const struct buf *encoded = &fresh->layout.encoded;
    const uint64_t key = catalog_key(encoded->data, encoded->size);
    struct shape *known = shape_by_key(store, key);

    if (known && definition_equal(known->layout.definition, definition)) {
        layout_free(&fresh->layout);
        free(fresh);
        return known;
    }
    shape_release(store, known);
    fresh->users = 1;
    hash_table_add(&store->shapes, &fresh->link, key);
    return fresh;
}

struct shape *shape_of(struct store *store, const struct definition *definition)
{
    struct shape *latest = store->latest_shape;

    /* New metrics come in runs, from one template. */
    if (latest && definition_equal(latest->layout.definition, definition)) {
        latest->users++;
        return latest;
    }
    return store->latest_shape = find_or_add(store, definition);
}

void shape_release(struct store *store, struct shape *shape)
{
    if (!shape || --shape->users > 0)
        return;
    if (store->latest_shape == shape)
        store->latest_shape = NULL;
    hash_table_remove(&store->shapes, &shape->link);
    layout_free(&shape->layout);
    free(shape);
}
