/* batches.h: what a view's tables hold, read a batch at a time. */
#pragma once

#include "fs/query/view/scan.h"

/* For `data`, once: sets scan->plan, and refuses a member that is too coarse.
 */
int batches_plan_data(struct scan *scan, struct error *err);

/* Makes the batch one that has that member and row. By time it has all members,
 * and else just that one; and as many rows as a bound on memory allows. */
int batches_load_data(struct scan *scan, size_t member, int64_t row,
                      struct error *err);

/* Adds a member's rows to scan->cells, less their paths. */
typedef int batches_fn(struct scan *scan, const struct member *member,
                       struct error *err);

#define SAMPLES_COLUMNS "time NUMERIC, path TEXT, source TEXT, value NUMERIC"
batches_fn batches_samples;

#define SUMMARY_COLUMNS                                                        \
    "path TEXT, source TEXT, min REAL, max REAL, average REAL, p95 REAL, "     \
    "total REAL, unknown REAL, count REAL, p50 REAL, p99 REAL, "               \
    "unit TEXT, step INTEGER, resolution INTEGER"
batches_fn batches_summary;

#define METRICS_COLUMNS                                                        \
    "path TEXT, step INTEGER, unit TEXT, last_update NUMERIC, labels TEXT"
batches_fn batches_metrics;
