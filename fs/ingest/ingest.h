/* ingest.h: where every live sample enters, whoever sent it. */
#pragma once

#include "fs/core/service.h"

/* Where a sample came from, for rights and for `errors`. */
struct origin {
    const struct config *config; /* in force */
    usec now;
    const struct credentials *who;
    const char *file;
    const char *line;
    size_t line_length;
    bool may_create; /* a first sample makes the metric from a template */
};

/* Checks max_future, appends, and records a refusal or warning. The caller has
 * checked rights, and calls store_settle() before it replies. */
int ingest_sample(struct service *service, struct node *node,
                  const struct sample *sample, const struct origin *origin,
                  struct error *err);
