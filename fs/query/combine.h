/* combine.h: `combine`, which makes one column of all those with one name. */
#pragma once

#include "fs/query/roster.h"

/* Holds one member's rows at a time. A member that cannot be read fails it,
 * since a sum without one would pass for the sum of all. */
int combine_roster(const struct roster *roster, struct table *out,
                   struct error *err);
