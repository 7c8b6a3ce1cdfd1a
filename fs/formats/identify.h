/* identify.h: what a file is, when it is not what was wanted. */
#pragma once

#include <stddef.h>

#include "store/base/error.h"

enum {
    IDENTIFY_BYTES = 512 /* no more of a file's start is looked at */
};

/* If the start shows a known kind of file other than `wanted`, says which, and
 * what to do with it: EINVAL. Else 0. */
int identify_refuse(const char *start, size_t size, const char *wanted,
                    struct error *err);

/* The same after a parser has failed: `err` stays if there is no better. */
int identify_mistake(const char *start, size_t size, const char *wanted,
                     struct error *err);

/* What `wanted` may be, besides the name of a kind that has no signature. */
#define KIND_DUMP "an RRDtool dump"
#define KIND_RRD "an RRD file"
#define KIND_WHISPER "a whisper file"
