/* caller.h: who sent a request. */
#pragma once

#include <fuse_lowlevel.h>

#include "store/store.h"

struct mount;

/* One allocation, to free(); NULL without memory. Reads /proc, but for root. */
struct credentials *caller_credentials(fuse_req_t req);

/* As store_access(). */
int caller_access(fuse_req_t req, const struct node *node, int rights);

/* Who owns what the caller makes in `directory`. */
struct ownership caller_ownership(fuse_req_t req, const struct node *directory,
                                  mode_t mode);

/* The process whose thread sent it. */
pid_t caller_process(fuse_req_t req);
