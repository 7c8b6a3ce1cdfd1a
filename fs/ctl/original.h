/* original.h: a metric outside the mount, read as the daemon will read it. */
#pragma once

#include <sys/stat.h>

#include "config/definition/blueprint.h"
#include "store/series/image.h"

enum original_form {
    FORM_UNKNOWN,
    FORM_ARCHIVE, /* whatever archive.rrd takes */
    FORM_DUMP,
};

/* What a file's suffix promises. *cut is how much of the end of its name is no
 * part of its metric's. */
enum original_form original_form_by_name(const char *name, size_t *cut);

/* What a file of any other name is. */
int original_form_by_content(const char *path, enum original_form *out,
                             size_t *cut, struct error *err);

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
