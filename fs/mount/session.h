/* session.h: libfuse's session, which the holder and the server each have. */
#pragma once

#include <fuse_lowlevel.h>

#include "store/base/error.h"

/* Also sends what libfuse has to say to the log. */
int session_new(const char *options, const struct fuse_lowlevel_ops *operations,
                void *context, struct fuse_session **out, struct error *err);
