/* backup.h: a write of one absolute path to .rrdfs/backup returns when a copy
 * of the store is there. Its mode keeps out all but root and the daemon's user.
 */
#pragma once

#include "fs/mount/handle.h"

int backup_open(fuse_req_t req, struct inode *inode,
                struct fuse_file_info *info, struct error *err);
