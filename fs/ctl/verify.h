/* verify.h: whether a metric in the mount holds every row of its original. */
#pragma once

#include "fs/ctl/original.h"

/* Both are loaded. Rows that later samples have pushed out are not missed. */
int verify_copy(const struct original *original, const struct original *copy,
                struct error *err);
