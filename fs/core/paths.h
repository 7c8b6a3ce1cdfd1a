/* paths.h: from a path in a line of text to a directory, with the rights of
 * whoever sent it. The kernel does this for paths that come through it. */
#pragma once

#include "fs/core/service.h"

/* The listed files of a metric, ended by NULL: store_options.reserved_names. */
extern const char *const paths_reserved_names[];

/* The path is relative to the root. Empty parts and "." are passed over; ".."
 * and ".rrdfs" at the root are EINVAL. Needs the right to search each level,
 * and gives a reference. */
int paths_find(struct service *service, const char *path, size_t length,
               const struct credentials *who, struct node **out,
               struct error *err);

/* The same, making what is missing as `mkdir -p` by `who` would. */
int paths_make(struct service *service, const char *path, size_t length,
               const struct credentials *who, struct node **out,
               struct error *err);
