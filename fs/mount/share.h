/* share.h: no user can take all that open files may hold.
 *
 * Root and the daemon's user share each limit between them. All others together
 * have as much again, and each of them a quarter of that. */
#pragma once

#include "fs/mount/handle.h"

/* Refuses if the user's handles, other than `except`, hold their share. */
int share_check(const struct mount *mount, uint32_t uid, enum resource resource,
                const struct handle *except, struct error *err);
