/* mountpoint.h: what the host has mounted already. Paths are resolved. */
#pragma once

#include "store/base/error.h"

/* Fails unless `mountpoint` is a directory to mount on, or a dead mount of
 * rrdfs. EBUSY if a daemon serves it, or `store`. */
int mountpoint_check(const char *mountpoint, const char *store,
                     struct error *err);

/* The same, and clears a dead mount away. Leave that to the last moment: from
 * then on, a script's `mkdir -p` and `echo` succeed in the bare directory. */
int mountpoint_clear(const char *mountpoint, const char *store,
                     struct error *err);
