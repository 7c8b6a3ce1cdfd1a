/* rrd_reader.h: from an RRD file of any machine to an image. */
#pragma once

#include "store/series/image.h"

enum {
    RRD_SIGNATURE_BYTES = 40 /* enough for rrd_check_start() */
};

/* Whether it starts with RRDtool's magic. */
bool rrd_recognise(const void *data, size_t size);

/* Refuses a version, or a kind of machine, that is not known. */
int rrd_check_start(const void *data, size_t size, struct error *err);

/* The whole file, which may have surplus bytes at its end. */
int rrd_read(const void *data, size_t size, struct image **out,
             struct error *err);
