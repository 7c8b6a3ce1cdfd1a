/* rrd_file.h: the file that this host's rrdtool would have made. */
#pragma once

#include "store/series/image.h"

uint64_t rrd_file_size(const struct definition *definition);

/* `image` has all rows, as from select_all_rows(). */
int rrd_file_write(const struct image *image, struct buf *out,
                   struct error *err);
