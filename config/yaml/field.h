/* field.h: typed values out of a YAML mapping. Private to config/.
 *
 * Each getter is true if the key has a good value. Otherwise it leaves *out
 * alone, and has told the reader unless the key is absent or `null`. */
#pragma once

#include <stdint.h>

#include "config/yaml/tree.h"

struct fields {
    struct reader *reader;
    const struct tree_node *mapping;
};

/* False if the node is no mapping. Refuses a repeated key, and one that is not
 * among `keys`, which end with NULL; without `keys`, any will do. */
bool fields_open(struct fields *fields, struct reader *reader,
                 const struct tree_node *node, const char *what,
                 const char *const *keys);

/* True, and a mendable mistake, if the text ends where a value is due. Until it
 * comes, there is no telling whether the keys fit together. */
bool fields_await_value(const struct fields *fields);

/* NULL if the key is absent or `null`. */
const struct tree_node *field_node(const struct fields *fields,
                                   const char *key);

/* NULL also for a key whose lines are all commented out. */
const struct tree_node *field_filled(const struct fields *fields,
                                     const char *key);

/* Refuses the key's value, as "key: cause". */
void field_refuse(const struct fields *fields, const char *key, int code,
                  const char *format, ...) PRINTF_LIKE(4, 5);

/* False, and a mistake, if the key is absent. `what` names the mapping. */
bool field_require(const struct fields *fields, const char *key,
                   const char *what);

/* The text of a scalar on one line, or NULL; `what` names it in a mistake. */
const char *field_word_of(struct reader *reader, const struct tree_node *node,
                          const char *what);

/* The same for a key. */
const char *field_word(const struct fields *fields, const char *key);

/* NULL unless the key holds a sequence. */
const struct tree_node *field_list(const struct fields *fields,
                                   const char *key);

/* One of `names`, which end with NULL, in either case. */
bool field_choice(const struct fields *fields, const char *key,
                  const char *const *names, unsigned *out);

bool field_count(const struct fields *fields, const char *key, uint32_t *out);
bool field_number(const struct fields *fields, const char *key, double *out);
bool field_size(const struct fields *fields, const char *key, uint64_t *out);
bool field_time(const struct fields *fields, const char *key, usec *out);
bool field_duration(const struct fields *fields, const char *key, usec *out);

/* A duration of whole seconds, at least 1. */
bool field_seconds(const struct fields *fields, const char *key, int64_t most,
                   int64_t *out);
