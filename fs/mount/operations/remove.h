/* remove.h: taking directories away. */
#pragma once

#include "fs/mount/inode.h"

/* Removes one that has no subdirectories; a metric goes to the trash. */
int remove_directory(fuse_req_t req, struct node *node, struct error *err);

/* Whether the directory holds more than virtual files. */
bool remove_would_leave(const struct mount *mount, const struct node *node);

/* Sends the metric of NAME.rrd to the trash. NAME stays if it holds more. */
int remove_metric(fuse_req_t req, struct inode *directory, const char *rrd_name,
                  struct node *metric, struct error *err);

/* The caller is listing .rrdfs. */
void remove_note_sweep(fuse_req_t req);

/* Finds the note of those who are removing things, or makes it. */
int removers_open(struct mount *mount, struct error *err);
