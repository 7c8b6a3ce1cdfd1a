/* address.h: from the series that a line names to its directory. */
#pragma once

#include "fs/ingest/dispatch.h"

/* Finds the directory of channel->series, where the writer may write, and gives
 * a reference. With ENOENT, channel->path is where it is to be made. A hurried
 * delivery gets EWOULDBLOCK at a barrier. */
int address_find(struct delivery *delivery, struct node **out);
