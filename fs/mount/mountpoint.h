/* mountpoint.h: what the host has mounted already. Paths are resolved. */
#pragma once

#include "store/base/error.h"

/* Clears away a dead mount of rrdfs, and fails unless `mountpoint` is then a
 * directory to mount on. EBUSY if a daemon serves it, or `store`. */
int mountpoint_prepare(const char *mountpoint, const char *store,
                       struct error *err);
