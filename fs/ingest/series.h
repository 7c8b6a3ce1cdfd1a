/* series.h: what a line says of the metric that it is for: its path, and what
 * it is to be if it is new.
 *
 * One rule names a series that has tags. They follow the last name, sorted, as
 * ";key=value", and become labels too. */
#pragma once

#include "store/base/buf.h"
#include "store/base/span.h"
#include "store/series/definition.h"

struct series {
    struct buf path;
    struct buf tags; /* a name and a value for each, and a NUL after either */
    uint32_t tag_count;
    struct source source; /* what each is like, but for its name */

    /* Or empty: the path under which the first release kept this series. */
    struct buf released_path;
};

/* Adds any text to the path as a single name. */
void series_add_name(struct series *series, struct span name);

int series_add_tag(struct series *series, struct span name, struct span value,
                   struct error *err);

/* Adds the tags to the path, and cuts a last name that is then too long. */
int series_finish(struct series *series, struct error *err);

/* Gives an unsealed definition the tags, in place of labels of their names. */
int series_label(const struct series *series, struct definition *definition,
                 struct error *err);

/* Empties it for another line, and keeps its memory. */
void series_clear(struct series *series);

void series_free(struct series *series);
