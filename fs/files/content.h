/* content.h: what a readable file holds, and when that changes. Any thread. */
#pragma once

#include "fs/files/files.h"

/* All that a file's content depends on, beside its name and its reader. */
struct version {
    uint64_t generation;
    uint64_t names; /* for what depends on paths and rights */
    int64_t second; /* for what depends on the clock */
    usec modified;  /* follows from the others */
};

static inline bool version_equal(const struct version *a,
                                 const struct version *b)
{
    return a->generation == b->generation && a->names == b->names &&
           a->second == b->second;
}

/* Never touches the disk. */
struct version content_version(const struct virtual_file *file,
                               const struct render_request *request);

/* Fills the empty `out`, within the limit for such a file. Slow, unless the
 * file is FILE_QUICK. */
int content_render(const struct virtual_file *file,
                   const struct render_request *request, struct buf *out,
                   struct error *err);
