/* upgrade.h: turning a store of format 1 or 2 into one of format 3, once.
 *
 *   1. Copy the table of names aside, and make both of its places say that they
 *      are of format 3 and being written. No older rrdfs opens the store now.
 *   2. Give the metrics new files, a batch at a time in the order of their ids:
 *      write and sync, note in the names how far that is, remove the old files.
 *   3. Commit the names, and remove the copy.
 *
 * A crash or a full disk stops it where the next start goes on. Nothing outside
 * this folder knows the older formats. */
#pragma once

#include "store/base/usec.h"
#include "store/io.h"

/* Returns 1 if the store was of an older format, and 0 if not. If it
 * `only_checks`, it reads it all, and writes nothing. `now` is the clock. */
int upgrade_if_old(struct io *io, bool only_checks, usec now,
                   void (*damaged)(void *context, const char *line),
                   void *context, struct error *err);
