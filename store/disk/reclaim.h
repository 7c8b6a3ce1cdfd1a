/* reclaim.h: giving a store its disk space back, after it has been copied.
 *
 * A store counts on never needing new blocks to write to its files. But `cp`
 * leaves holes in the copy, and on XFS has both share their blocks. */
#pragma once

#include <stdbool.h>

#include "store/base/error.h"

/* Whether that has happened to the store at `path`. Looks at a few files. */
bool reclaim_is_due(const char *path);

/* The caller holds the store's lock. The journal and the names get their space
 * in any case; the metrics only if that leaves as much free again. Slow. */
int reclaim_space(const char *path, struct error *err);
