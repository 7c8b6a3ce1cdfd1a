/* step.h: one request on a file that is open for writing, and doing it. */
#pragma once

#include "fs/mount/write/text.h"

struct step {
    enum step_kind {
        STEP_NONE, /* the writer is idle */
        STEP_READ,
        STEP_WRITE,
        STEP_RESIZE,
        STEP_FLUSH,
        STEP_SYNC,
        STEP_RELEASE,
    } kind;
    fuse_req_t req;
    uint64_t unique;
    const char *data;
    size_t size;
    uint64_t hole; /* as text_admit() gives it; for a read, the offset */
    bool syncs;
    int result;
    char *room; /* for what a read gives */
};

static inline bool step_takes_effect(const struct step *step)
{
    return step->kind == STEP_SYNC || step->kind == STEP_RELEASE;
}

/* Whether it ends with samples or a document in the store. */
bool step_stores(const struct text *text, const struct step *step);

/* Returns its result. From any thread. Slow. */
int step_perform(struct text *text, const struct step *step);

/* The same if that needs no waiting; else -EWOULDBLOCK. */
int step_try(struct text *text, const struct step *step);
