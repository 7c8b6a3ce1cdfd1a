/* import_metric.h: one original into one directory of a mount. */
#pragma once

#include "fs/ctl/original.h"

enum import_outcome {
    IMPORT_DONE,
    IMPORT_PRESENT, /* the mount has it, with the same last update */
    IMPORT_NEWER,   /* the mount's metric has a later one, and stays */
};

/* Makes the directory `to` if need be. Returns an import_outcome. A failure
 * leaves no empty directory behind. */
int import_metric(struct original *original, const char *to, bool verify,
                  struct error *err);

/* Makes a directory that stays private until it gets its owner and mode.
 * Returns 1, or 0 if it was there. */
int import_mkdir(const char *path, struct error *err);

/* As `cp -p`, only root must be able to give things away. */
int import_ownership(const char *path, const struct stat *status,
                     struct error *err);

/* The same for the copy of a view's directory. Of two different texts, the one
 * that was written later wins. */
int import_view(const char *from, const struct stat *status, const char *to,
                struct error *err);
