/* walk.h: the metrics at or beneath a directory that a reader may see. */
#pragma once

#include "fs/render/render.h"

struct walk_entry {
    struct node *node;
    const char *path; /* from the request's directory; "." for itself */
    const struct definition *definition;
    const struct node_stat *stat;
};

typedef int walk_fn(void *context, const struct walk_entry *entry,
                    struct error *err);

/* Visits, in order of path, those that pass the query's `match` and `label`,
 * until `visit` returns other than 0, and returns that. Opens no archive.
 * Passes over a metric whose definition damage has taken. */
int walk_metrics(const struct render_request *request, walk_fn *visit,
                 void *context, struct error *err);
