/* set_aside.h: `mv wan.rrd wan.rrd.old`. The metric's RRD file becomes an
 * ordinary file, and once that is on disk, the metric goes to the trash. */
#pragma once

#include "fs/mount/inode.h"

/* Ends the request. */
void set_aside(fuse_req_t req, struct inode *from, const char *name,
               struct node *metric, const struct inode *to,
               const char *new_name);
