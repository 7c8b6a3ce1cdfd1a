/* caller.h: who sent a request. */
#pragma once

#include "fs/files/sink.h"
#include "fs/mount/mount.h"

/* One allocation, to free(); NULL without memory. Reads /proc, but for root. */
struct credentials *caller_credentials(fuse_req_t req);

/* As store_access(). */
int caller_access(fuse_req_t req, const struct node *node, int rights);

/* Who owns what the caller makes in `directory`. */
struct ownership caller_ownership(fuse_req_t req, const struct node *directory,
                                  mode_t mode);

/* A caller outside the daemon's pid namespace has pid 0. All of those look
 * alike, and their groups cannot be read. */
static inline bool caller_is_unseen(fuse_req_t req)
{
    return fuse_req_ctx(req)->pid == 0;
}

/* The process whose thread sent it. */
pid_t caller_process(fuse_req_t req);

/* sink_open(), for the caller. */
int caller_open_sink(fuse_req_t req, const struct target *target,
                     struct sink *out, struct error *err);
