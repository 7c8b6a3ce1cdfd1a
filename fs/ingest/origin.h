/* origin.h: where a sample came from, for rights and for `errors`. */
#pragma once

#include "fs/core/service.h"
#include "fs/ingest/series.h"

struct origin {
    const struct config *config; /* in force */
    usec now;
    const struct credentials *who;
    const char *file;
    const char *line;
    size_t line_length;
    bool may_create; /* a first sample makes the metric from a template */

    /* Its metric's sources may come a few at a time. A new name adds a source,
     * and samples of one time make one. */
    bool in_fields;

    const struct series *series; /* or NULL: what a new metric takes from it */
    atomic_long *allowance;      /* or NULL: how many more it may make */

    /* The caller is an event loop. What would wait is -EWOULDBLOCK instead,
     * changes nothing and is no refusal. */
    bool hurried;

    struct error *first_refusal; /* or NULL; set while its code is 0 */

    /* Only for a sample that means "now". It goes after *stamp and after any
     * sample of the same moment, and *stamp becomes the time that it got. */
    usec *stamp;
};
