/* growth.h: the metrics and sources that samples make. A metric is made only
 * for a sample that is known to be good. */
#pragma once

#include "fs/ingest/origin.h"

/* Each refuses if the sample could not make a metric there, and makes none. */
int growth_judge_path(const char *path, const struct sample *sample,
                      const struct origin *origin, struct error *err);
int growth_judge_directory(struct service *service, struct node *node,
                           const struct sample *sample,
                           const struct origin *origin, struct error *err);

/* Makes a plain directory a metric. Succeeds too if another writer has just
 * done so. Slow. */
int growth_make_metric(struct service *service, struct node *node,
                       const struct sample *sample, const struct origin *origin,
                       struct error *err);

/* Whether the sample names a source that it is to add to its metric. */
bool growth_is_due(struct service *service, const struct node *node,
                   const struct sample *sample, const struct origin *origin);

/* Adds those as gauges, and keeps the history. Slow. */
int growth_add_sources(struct service *service, struct node *node,
                       const struct sample *sample, struct error *err);
