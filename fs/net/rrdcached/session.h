/* session.h: what is remembered between one request and the next. */
#pragma once

#include "fs/core/path_cache.h"
#include "fs/net/protocol.h"

enum {
    SESSION_MAX_LINE = 64 << 10,
    SESSION_MAX_REPLY = 128 << 20,
};

struct counts {
    uint64_t updates_received, updates_written, samples_written;
    uint64_t flushes_received;
};

/* What all sessions share, on the one thread that feeds them. */
struct commons {
    struct path_cache paths;
    struct counts counts;
};

/* How far an UPDATE has come, for a waiter to go on from. */
struct progress {
    uint64_t samples, taken;
    struct error refusal; /* the first, if taken < samples */
};

struct batch {
    bool open;
    uint64_t commands;
    uint64_t listed, unlisted; /* failures */
    uint64_t first_unlisted;
    struct buf failures;
};

struct session {
    struct conversation base;
    uint64_t serial;

    struct buf in;
    size_t in_read;
    bool skipping; /* the rest of a line that is too long */
    bool ended;
    bool has_updated;
    struct batch batch;
    struct progress progress;
    struct counts counts; /* not yet in the commons */
};

/* On the loop. */
static inline void session_hand_in_counts(struct session *session)
{
    struct counts *all =
        &((struct commons *)session->base.door->commons)->counts;

    all->updates_received += session->counts.updates_received;
    all->updates_written += session->counts.updates_written;
    all->samples_written += session->counts.samples_written;
    all->flushes_received += session->counts.flushes_received;
    session->counts = (struct counts){ 0 };
}
