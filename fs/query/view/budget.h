/* budget.h: the time and memory that one run of SQL may take.
 *
 * SQLite's own limit on memory is one for the whole process, and would starve
 * the catalog. So its allocations are counted here, for each thread. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>

#include "store/base/bounds.h"
#include "store/base/error.h"
#include "store/base/usec.h"

#define BUDGET_BYTES (256 * MIB)

struct budget {
    usec time, deadline;
    const atomic_bool *stop; /* may be NULL */
    int64_t bytes;           /* in use; add what is held outside SQLite */
    bool overdrawn;
};

/* Until the end, all that SQLite allocates on this thread is counted. */
void budget_begin(struct budget *budget, usec time, const atomic_bool *stop);
void budget_end(void);

/* EINTR, ETIMEDOUT or EFBIG once the run has to end. */
int budget_check(const struct budget *budget, struct error *err);
