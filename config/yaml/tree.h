/* tree.h: a YAML document in memory, within limits. Private to config/. */
#pragma once

#include "config/yaml/reader.h"

enum {
    TREE_MAX_DEPTH = 16,
    TREE_MAX_NODES = 200000, /* with every alias spelt out */
    TREE_MAX_ANCHORS = 256,
    TREE_MAX_KEYS = 128,  /* in one mapping */
    TREE_MAX_TEXT = 4096, /* bytes in one scalar */
};

/* Marks a scalar whose %XX stand for bytes that YAML cannot hold. */
#define TREE_BYTES_TAG "!bytes"

enum tree_kind {
    TREE_SCALAR,
    TREE_SEQUENCE,
    TREE_MAPPING,
};

struct tree_node {
    enum tree_kind kind;
    unsigned line;
    bool open; /* it reaches the end of the text, and more could add to it */

    /* A collection. In a mapping, keys and values take turns, every key is a
     * scalar, and "<<" has been replaced by what it merges. */
    const struct tree_node **items;
    size_t count;

    /* A scalar. */
    char *text;
    bool plain;  /* not quoted */
    bool block;  /* after "|" or ">" */
    bool folded; /* not quoted, and words on several lines */

    size_t weight;          /* nodes at and beneath it, aliases spelt out */
    struct tree_node *next; /* of all that the tree owns */
};

struct tree {
    const struct tree_node *root; /* NULL if there is none */
    struct tree_node *nodes;
    bool unsettled; /* more text could override what is already there */
};

/* The text is reader_decode()'s, or the start of it. After a mendable mistake,
 * the tree holds what came before that. */
void tree_parse(struct reader *reader, const char *text, size_t length,
                struct tree *tree);

void tree_free(struct tree *tree); /* fits AUTO() */

/* Nothing was written, as in "key:". */
static inline bool tree_is_empty(const struct tree_node *node)
{
    return node->kind == TREE_SCALAR && node->plain && !*node->text;
}

/* The value of a mapping's key, or NULL. */
const struct tree_node *tree_find(const struct tree_node *mapping,
                                  const char *key);

/* Adds a scalar that reads back as `text`, whatever bytes that holds. */
void tree_format_text(struct buf *out, const char *text);
