/* writer.h: a virtual file that is open for writing. */
#pragma once

#include "fs/mount/write/sink.h"

/* `inode` is a stream or a draft. Takes its own reference to the target. */
int writer_open(fuse_req_t req, struct inode *inode,
                const struct target *target, struct fuse_file_info *info,
                struct error *err);
