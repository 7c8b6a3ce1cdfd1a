/* revisit.h: the kernel's second lookup, within one system call.
 *
 * If the kernel knows an older rendering by that name, its LOOKUP is only a
 * check. Given another inode, it drops both, and looks the name up afresh. A
 * file that is made from many metrics has changed by then, and would be
 * rendered again.
 *
 * So that *revisit* counts as having arrived with the first lookup. No other
 * may, or it would miss a write. It is known by all of these:
 *
 * - The kernel still had the older rendering when the new one was done.
 * - It has forgotten the new one.
 * - The very next lookup comes from the same thread, and at once. */
#pragma once

#include "fs/mount/read/cache.h"

/* For each LOOKUP that is answered with a rendering. */
void revisit_expect(fuse_req_t req, struct rendering *rendering);

/* For each FORGET, before it takes effect. */
void revisit_note_forget(struct mount *mount, const struct inode *inode,
                         uint64_t lookups);

/* For each LOOKUP: gives a revisit the serial of the first. True if it must be
 * parked for a moment, because it may have overtaken the FORGET. */
bool revisit_must_wait(fuse_req_t req);
