/* lookup.h: what a name means in a directory. */
#pragma once

#include "fs/mount/inode.h"

/* Whether what `name` means in `directory`, or what it holds, is behind a
 * barrier. */
bool lookup_must_wait(const struct mount *mount, const struct inode *directory,
                      const char *name);
