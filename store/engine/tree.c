#include "store/engine/tree.h"

#include "store/engine/metric.h"

struct node *node_new(uint64_t id, uint32_t slot, const char *name)
{
    const size_t size = strlen(name) + 1;
    struct node *node = calloc(1, sizeof *node + size);

    if (!node)
        return NULL;
    node->name = memcpy(node->first_name, name, size);
    atomic_init(&node->references, 1);
    node->id = id;
    node->slot = slot;
    return node;
}

void node_set_name(struct node *node, char *name)
{
    if (node->name != node->first_name)
        free(node->name);
    node->name = name;
}

struct node *node_retain(struct node *node)
{
    atomic_fetch_add_explicit(&node->references, 1, memory_order_relaxed);
    return node;
}

void node_release(struct node *node)
{
    if (!node || atomic_fetch_sub(&node->references, 1) > 1)
        return;
    free(node->children);
    node_set_name(node, NULL);
    free(node);
}

uint64_t node_id(const struct node *node)
{
    return node->id;
}

static bool is_named(const struct node *node, const char *name, size_t length)
{
    return node && strlen(node->name) == length &&
           memcmp(node->name, name, length) == 0;
}

static struct node *find_child(const struct store *store,
                               const struct node *parent, const char *name,
                               size_t length)
{
    const uint64_t hash = checksum(name, length, parent->id);

    for (struct hash_link *link = hash_table_chain(&store->children, hash);
         link; link = link->next) {
        struct node *node = CONTAINER_OF(link, struct node, link);

        if (link->hash == hash && node->parent == parent &&
            is_named(node, name, length))
            return node;
    }
    return NULL;
}

/* Collectors name their metrics in the order that they made them. In a large
 * store that guess is in the processor's cache, and the hash table is not. */
struct node *tree_child(const struct store *store, const struct node *parent,
                        const char *name, size_t length)
{
    if (parent->child_count == 0)
        return NULL;
    struct node *node = parent->likely_child < parent->child_places
                            ? parent->children[parent->likely_child].node
                            : NULL;

    if (!is_named(node, name, length))
        node = find_child(store, parent, name, length);
    if (node)
        node->parent->likely_child = node->place + 1;
    return node;
}

static void close_gaps(struct node *parent)
{
    uint32_t kept = 0;

    for (uint32_t i = 0; i < parent->child_places; i++) {
        if (parent->children[i].node) {
            parent->children[i].node->place = kept;
            parent->children[kept++] = parent->children[i];
        }
    }
    parent->child_places = kept;
}

bool tree_reserve(struct node *parent)
{
    if (parent->child_count < parent->child_places / 2)
        close_gaps(parent);
    if (parent->child_places < parent->child_capacity)
        return true;
    const uint32_t capacity = parent->child_capacity * 2 + 1;
    struct child *children =
        realloc(parent->children, capacity * sizeof *children);
    if (!children)
        return false;
    parent->children = children;
    parent->child_capacity = capacity;
    return true;
}

void tree_attach(struct store *store, struct node *parent, struct node *node)
{
    node->parent = parent;
    node->place = parent->child_places++;
    parent->children[node->place] =
        (struct child){ ++store->stamp.generation, node };
    parent->child_count++;
    hash_table_add(&store->children, &node->link,
                   checksum(node->name, strlen(node->name), parent->id));
}

/* The index of the first place whose position is above `after`. */
static uint32_t place_after(const struct node *parent, uint64_t after)
{
    uint32_t low = 0, high = parent->child_places;

    while (low < high) {
        const uint32_t middle = low + (high - low) / 2;

        if (parent->children[middle].position <= after)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void tree_detach(struct store *store, struct node *node)
{
    struct node *parent = TAKE(node->parent);

    parent->children[node->place].node = NULL;
    parent->child_count--;
    hash_table_remove(&store->children, &node->link);
}

size_t store_list(struct store *store, const struct node *directory,
                  uint64_t after, struct store_entry *entries, size_t room)
{
    size_t count = 0;
    LOCKED(store);

    for (uint32_t i = place_after(directory, after);
         i < directory->child_places && count < room; i++) {
        struct node *child = directory->children[i].node;

        if (!child)
            continue;
        entries[count].node = node_retain(child);
        entries[count].position = directory->children[i].position;
        memcpy(entries[count++].name, child->name, strlen(child->name) + 1);
    }
    return count;
}

unsigned tree_depth(const struct node *node)
{
    unsigned depth = 0;

    for (; node->parent; node = node->parent)
        depth++;
    return depth;
}

bool tree_contains(const struct node *ancestor, const struct node *node)
{
    while (node && node != ancestor)
        node = node->parent;
    return node != NULL;
}

void tree_path(const struct node *node, struct buf *out)
{
    if (node->id == TRASH_ID)
        buf_add_text(out, ".rrdfs/trash");
    if (node->parent && node->parent->id != ROOT_ID) {
        tree_path(node->parent, out);
        buf_add_char(out, '/');
    }
    buf_add_text(out, node->name);
}

int tree_check_name(const char *name, struct error *err)
{
    if (strlen(name) > MAX_NAME)
        return error_set(err, ENAMETOOLONG, "a name has at most %d bytes",
                         MAX_NAME);
    if (!*name || strchr(name, '/') || strcmp(name, ".") == 0 ||
        strcmp(name, "..") == 0)
        return error_set(err, EINVAL, "\"%s\" cannot name a directory", name);
    return 0;
}

void tree_entry(const struct store *store, uint32_t slot, struct entry *out)
{
    const struct node *node = store->slots.nodes[slot];

    *out = (struct entry){ .slot = slot,
                           .as_of = journal_position(store->journal) };
    if (!node)
        return;
    out->id = node->id;
    out->parent = node->parent ? node->parent->id : 0;
    out->file = node->metric ? node->metric->head.id : 0;
    out->owner = node->owner;
    out->modified = node->modified;
    memcpy(out->name, node->name, strlen(node->name));
}

void tree_mark_stale(struct store *store, const struct node *node,
                     uint8_t where)
{
    store->slots.stale[node->slot] |= where;
}

void tree_mark_all_stale(struct store *store, uint8_t where)
{
    for (uint32_t slot = 0; slot < store->slots.count; slot++)
        store->slots.stale[slot] |= where;
}

bool tree_grow_slots(struct store *store, uint32_t count)
{
    struct slots *slots = &store->slots;

    if (count <= slots->count)
        return true;
    struct node **nodes = realloc(slots->nodes, count * sizeof(struct node *));
    if (nodes)
        slots->nodes = nodes;
    uint8_t *stale = realloc(slots->stale, count);
    if (stale)
        slots->stale = stale;
    uint32_t *stack = realloc(slots->free, count * sizeof *stack);
    if (stack)
        slots->free = stack;
    if (!nodes || !stale || !stack)
        return false;
    for (uint32_t slot = count; slot-- > slots->count;) {
        nodes[slot] = NULL;
        stale[slot] = STALE_NAMES;
        stack[slots->free_count++] = slot;
    }
    slots->count = count;
    return true;
}
