/* holder.h: the process that keeps the mount while servers come and go.
 *
 * It mounts, keeps /dev/fuse and whatever else a server gives it, and reads no
 * request itself. It passes signals on, and ends when its server stops. An
 * upgrade does not replace it, so it should do as little as it can. */
#pragma once

#include "fs/daemon/options.h"

/* `starter` is a pipe to the process that waits for the mount to answer, or -1
 * in the foreground. Returns the exit status. */
int holder_run(const struct options *options, int starter);
