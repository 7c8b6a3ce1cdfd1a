/* scratch_disk.h: scratch files as they lie in the store's `scratch` directory.
 *
 * Each is named by a decimal serial number. It starts with a label that says
 * where it belongs, and has its content from SCRATCH_CONTENT_AT on. */
#pragma once

#include <limits.h>

#include "store/store.h"

enum {
    SCRATCH_CONTENT_AT = 4096
};

struct scratch_path {
    char text[PATH_MAX + 32];
};

/* With a serial of 0, the path of the directory. */
struct scratch_path scratch_path(const char *store_path, uint64_t serial);

struct stored_scratch {
    uint64_t serial;
    uint64_t directory; /* the node's id */
    char name[MAX_NAME + 1];
    struct ownership owner;
    uint64_t size; /* these two are not in the label */
    usec modified;
};

/* Writes the label; with `create`, of a new file. */
int scratch_write_label(const char *store_path,
                        const struct stored_scratch *file, bool create);

/* Adds a struct stored_scratch to `out` for each sound file. */
int scratch_list_stored(const char *store_path, struct buf *out,
                        uint64_t *last_serial, struct error *err);
