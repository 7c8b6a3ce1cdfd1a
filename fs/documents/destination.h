/* destination.h: the directory that a document is written to, and the checks
 * that tell beforehand whether the store will take it there. */
#pragma once

#include "fs/core/service.h"
#include "fs/query/query.h"

struct destination {
    struct service *service;
    struct node *node; /* a reference; the parent, if there is a child */
    char *child;       /* for NAME.rrd, the NAME; else NULL */
    struct ownership child_owner;
    const char *file;
    uint32_t uid;
    struct query options; /* in the file's name */
    bool found_sound;     /* spares reading the metric at each close */
};

/* Whether a metric of this definition can be written there: the directory
 * exists, no subdirectory is in the way, and the disk has room. */
int destination_check(const struct destination *to,
                      const struct definition *definition, struct error *err);

/* The same for a metric that is to be changed, and so must be readable. */
int destination_check_rewrite(struct destination *to,
                              const struct definition *definition,
                              struct error *err);

/* Adds a line to `errors`. */
void destination_report(const struct destination *to, bool warning,
                        const char *cause);
