/* session.h: what is remembered between one request and the next. */
#pragma once

#include "fs/core/path_cache.h"
#include "fs/net/protocol.h"

enum {
    SESSION_MAX_LINE = 64 << 10,
    SESSION_MAX_REPLY = 128 << 20,
};

/* What all sessions share, on the one thread that feeds them. */
struct commons {
    struct path_cache paths;
    uint64_t updates_received, updates_written, samples_written;
    uint64_t flushes_received;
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
    struct batch batch;
};
