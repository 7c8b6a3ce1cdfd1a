/* bounds.h: the stated limits of a store. Passing one is a clear refusal. */
#pragma once

#include <stdint.h>

#define KIB INT64_C(1024)
#define MIB (1024 * KIB)
#define GIB (1024 * MIB)

enum {
    MAX_SOURCES = 1024,    /* in a metric */
    MAX_ROW_CELLS = 1024,  /* one for a source, but more for events */
    MAX_ARCHIVES = 128,    /* in a metric */
    MAX_ROWS = 100000000,  /* in an archive */
    MAX_SOURCE_NAME = 64,  /* bytes */
    MAX_LABELS = 64,       /* on a metric */
    MAX_LABEL_TEXT = 1024, /* bytes in a label's name or value, or a unit */
    MAX_NAME = 255,        /* bytes in a directory's name, as in Linux */
    MAX_DEPTH = 64,        /* directories in a path */
};

#define MAX_METRIC_BYTES GIB          /* all rows of a metric, 8 bytes a cell */
#define MAX_STATE_BYTES (64 * MIB)    /* open rows and Holt-Winters seasons */
#define MAX_SAMPLES_BUDGET (16 * MIB) /* exact samples of a metric */
#define MAX_ROW_SECONDS INT64_C(1000000000) /* the width of a row */
