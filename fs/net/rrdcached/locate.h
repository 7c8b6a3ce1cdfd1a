/* locate.h: from a client's file name to a metric, by text alone.
 *
 * A name is absolute or relative to the mount point. Metric a/b answers to
 * a/b.rrd, a/b/archive.rrd and a/b. Nothing here asks the kernel, so nothing
 * outside the mount can be reached and the daemon cannot wait for itself. */
#pragma once

#include "fs/core/service.h"

struct place {
    bool hurried;    /* set by an event loop, to get EWOULDBLOCK and not wait */
    struct buf file; /* absolute and tidy, with a NUL after it */
    size_t start;    /* where in `file` the part beneath the mount begins */
    size_t length;   /* of the metric's path, from `start` */
    struct node *node; /* a reference, or NULL if there is no such metric */
};

static inline const char *place_path(const struct place *place)
{
    return place->file.data + place->start;
}

/* Fills the rest of a zeroed place, once a file that was closed there in the
 * mount has taken effect. EACCES outside the mount, or if `who` lacks
 * `rights` on the metric; that it is missing is no failure. */
int locate_metric(struct service *service, const char *name,
                  const struct credentials *who, int rights,
                  struct place *place, struct error *err);

/* The index of a source, by its own name or the shorter one that clients are
 * shown; or -1. */
int locate_source(const struct definition *definition, const char *name,
                  size_t length);

/* Leaves it zeroed. Fits AUTO(). */
void place_free(struct place *place);
