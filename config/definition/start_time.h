/* start_time.h: the times that `rrdtool create --start` takes. */
#pragma once

#include "store/base/error.h"
#include "store/base/usec.h"

/* Whatever scalar_time() takes, in its meaning. Or else a time of day and a
 * date in the manner of at(1), then offsets: "0", "20220101", "noon yesterday",
 * "8pm Jan 2 2022", "now - 1 month + 2h30min". */
int start_time_parse(const char *text, usec now, usec *out, struct error *err);
