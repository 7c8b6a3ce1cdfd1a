/* tree.h: the directories, in memory. All under the store's lock. */
#pragma once

#include "store/engine/engine.h"

/* With no NUL needed after a name, a path can be followed where it lies. */
struct node_key {
    const struct node *parent;
    struct span name;
};

/* Where a node is still to be written. */
enum {
    STALE_NAMES = 1,
    STALE_CATALOG = 2,
    STALE_DEFINITION = 4, /* which the catalog may lack too */
    STALE_ALL = 7,
};

struct node {
    union { /* first, so that a node is its own key */
        struct node_key key;
        struct {
            struct node *parent;
            char *name;
            size_t name_length;
        };
    };
    struct metric *metric;
    usec modified;
    bool removed, is_reached;
    bool held; /* see node_hold() */
    uint8_t stale;
    atomic_uint references; /* one is the tree's */

    union {
        struct { /* a path or right that changes shows in all beneath */
            struct stamp content, beneath, moved;
        };
        struct { /* until the tree is built */
            uint64_t parent, metric;
        } found;
    };
    uint64_t id;
    struct ownership owner;
    uint32_t place;       /* among the parent's children */
    struct roll children; /* by position: see store_list() */

    char first_name[]; /* `name` points here until it is renamed */
};

/* With one reference, and in no tree yet. */
struct node *node_new(uint64_t id, struct span name);

/* Takes over `name`, which is from malloc() or NULL. */
void node_set_name(struct node *node, char *name);

struct node *tree_child(const struct store *store, const struct node *parent,
                        struct span name);

GHashTable *tree_new_table(void);
void tree_attach(struct store *store, struct node *parent, struct node *node);
void tree_detach(struct store *store, struct node *node);

/* Drops the lock. Keeps the node's other writers waiting, and no others, while
 * its holder works with the lock dropped. */
void node_hold(struct store *store, struct node *node);
void node_let_go(struct store *store, struct node *node);

/* The roots are at depth 0. */
unsigned tree_depth(const struct node *node);
bool tree_contains(const struct node *ancestor, const struct node *node);
void tree_path(const struct node *node, struct buf *out);

/* EINVAL or ENAMETOOLONG if no directory could have the name. */
int tree_check_name(const char *name, struct error *err);

static inline void tree_touch(struct node *node, struct stamp stamp)
{
    for (; node && node->beneath.generation != stamp.generation;
         node = node->parent)
        node->beneath = stamp;
}

/* Whether it is the trash or a batch, whose mtimes are trash.c's alone. */
static inline bool tree_keeps_time(const struct node *node)
{
    return node->id == TRASH_ID ||
           (node->parent && node->parent->id == TRASH_ID);
}

static inline int tree_require(const struct node *node, struct error *err)
{
    return node->removed ? error_set(err, ENOENT, "the directory was removed")
                         : 0;
}

static inline int tree_require_metric(const struct node *node,
                                      struct error *err)
{
    if (tree_require(node, err) < 0)
        return error_result(err);
    return node->metric ? 0 : error_set(err, ENODATA, "not a metric");
}

/* Its name points into the node. */
struct directory_entry tree_entry(const struct node *node);

/* build.c. Links the nodes that were found, and their metrics. One that cannot
 * take its place goes to lost+found, and if anything is `damaged`, so does a
 * metric that has never had a name. */
void tree_build(struct store *store, bool damaged);
