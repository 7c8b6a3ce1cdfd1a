/* writer.h: a virtual file that is open for writing. */
#pragma once

#include "fs/files/sink.h"
#include "fs/mount/handle.h"

/* `inode` is a stream or private. Takes its own reference to the target. */
int writer_open(fuse_req_t req, struct inode *inode,
                const struct target *target, struct fuse_file_info *info,
                struct error *err);
