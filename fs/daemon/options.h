/* options.h: the command line of rrdfs, as people and mount.fuse3 write it. */
#pragma once

#include <stdbool.h>

#include "store/base/buf.h"

struct options {
    enum {
        ACTION_MOUNT,
        ACTION_SERVE, /* for a holder: fs/core/tether.h */
        ACTION_HELP,
        ACTION_VERSION,
    } action;
    bool foreground;
    char *store, *mountpoint; /* resolved */
    char *config;             /* absolute, or NULL */
    char *program;            /* absolute, as it was started */
    struct buf fuse;          /* the options for libfuse, ended by a NUL */
};

/* After a failure too, they are to be freed. */
int options_parse(int count, char **words, struct options *out,
                  struct error *err);

/* Fits AUTO(). */
void options_free(struct options *options);

void options_print_help(void);
void options_print_version(void);
