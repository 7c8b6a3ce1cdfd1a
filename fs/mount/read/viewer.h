/* viewer.h: the open files whose lines come from SQL. For a view's `follow` it
 * runs again and again; for .rrdfs/sql once, on what was written. */
#pragma once

#include "fs/mount/handle.h"

int viewer_open(fuse_req_t req, struct inode *inode,
                struct fuse_file_info *info, struct error *err);
