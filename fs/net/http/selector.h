/* selector.h: the {path=~"hosts/.*",source="rx"} of a PromQL query. */
#pragma once

#include "fs/formats/prometheus/prometheus.h"
#include "read.pb-c.h"

struct selector;

/* `query` must outlast it. */
int selector_new(const Read__Query *query, struct selector **out,
                 struct error *err);

/* 1 if it takes the series, 0 if not, or a negative errno. `source` is false
 * for a series that lacks that label. */
int selector_takes(struct selector *selector, const char *name,
                   const struct prometheus_labels *labels, bool source,
                   struct error *err);

/* The value that the label must have, or NULL if it may have several. */
const char *selector_requires(const struct selector *selector,
                              const char *label);

void selector_freep(struct selector **selector); /* fits AUTO() */
