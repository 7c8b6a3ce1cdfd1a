/* session.h: one client's conversation: bytes in, bytes out, and no socket.
 *
 * A session stops whenever it needs something of its caller, and keeps the
 * input that it has not yet read. So its memory is bounded by one feed, one
 * line and one reply. One thread at a time. */
#pragma once

#include "fs/core/path_cache.h"
#include "fs/core/service.h"

enum {
    SESSION_MAX_LINE = 64 << 10,
    SESSION_PAUSE_AT = 16 << 10, /* bytes of replies that wait to be sent */
    SESSION_MAX_REPLY = 128 << 20,
};

/* What all sessions share, on the one thread that feeds them. It starts
 * zeroed. */
struct commons {
    struct path_cache paths;
    uint64_t sessions;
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
    struct service *service;
    struct commons *commons;
    const struct credentials *who;
    uint32_t allowed; /* command_bit()s */
    uint64_t serial;

    struct buf in;
    size_t in_read;
    bool skipping; /* the rest of a line that is too long */
    bool ended;
    struct batch batch;

    struct buf out; /* the caller sends and empties it */
    bool unsettled; /* before that, it calls store_settle() and clears this */
};

enum session_need {
    SESSION_NEEDS_INPUT,
    SESSION_NEEDS_ROOM,   /* send `out`, then feed nothing */
    SESSION_NEEDS_WORKER, /* call session_work(), then feed nothing */
    SESSION_ENDED,        /* send `out`, then close */
};

/* `who` must outlast the session. */
void session_init(struct session *session, struct service *service,
                  struct commons *commons, const struct credentials *who,
                  uint32_t allowed);

/* Answers the complete lines of what was kept and then of `data`, which it
 * overwrites. */
enum session_need session_feed(struct session *session, char *data,
                               size_t size);

/* Answers the slow request at which the session stopped. Any thread. */
void session_work(struct session *session);

/* An unfinished line is dropped: it may be a number cut short. */
void session_destroy(struct session *session);
