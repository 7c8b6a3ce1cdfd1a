/* reader.h: a file that is open for reading. It holds the rendering's bytes. */
#pragma once

#include "fs/mount/handle.h"

/* For a rendering that is ready, or a stream. */
int reader_open(fuse_req_t req, struct inode *inode,
                struct fuse_file_info *info, struct error *err);

/* Ends the OPEN of a reader whose rendering went with a predecessor. */
void reader_reopen(fuse_req_t req, struct inode *inode,
                   struct fuse_file_info *info);
