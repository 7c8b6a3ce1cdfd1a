/* original.h: a metric outside the mount, read as the daemon will read it. */
#pragma once

#include <sys/stat.h>

#include "config/definition/blueprint.h"
#include "store/series/image.h"

struct original {
    const char *path;            /* of the dump, RRD or whisper file */
    const char *definition_path; /* in a copy of a mount; else NULL */
    bool is_dump;
    struct stat status; /* its owner and mode, as a directory's */

    /* Set by original_load(). */
    struct image *image;
    struct blueprint blueprint;
    usec last_written;
};

int original_load(struct original *original, struct error *err);

void original_unload(struct original *original); /* fits AUTO() */
