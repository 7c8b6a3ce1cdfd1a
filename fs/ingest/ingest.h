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

    /* The caller is an event loop. What would wait is -EWOULDBLOCK instead,
     * changes nothing and is no refusal. */
    bool hurried;

    struct error *first_refusal; /* or NULL; set while its code is 0 */

    /* Only for a sample that means "now". It goes after *stamp and after any
     * sample of the same moment, and *stamp becomes the time that it got. */
    usec *stamp;
};

/* Checks max_future, appends, and records a refusal or warning. The caller has
 * checked rights, and calls store_settle() before it replies. */
int ingest_sample(struct service *service, struct node *node,
                  const struct sample *sample, const struct origin *origin,
                  struct error *err);

/* Refuses as ingest_sample() would, but changes and records nothing. Slow. */
int ingest_judge(struct service *service, struct node *node,
                 const struct sample *sample, const struct origin *origin,
                 struct error *err);

/* The same two for a path that does not exist yet. These check the rights of
 * origin->who, and a refusal leaves no directory behind. */
int ingest_sample_at(struct service *service, const char *path, size_t length,
                     const struct sample *sample, const struct origin *origin,
                     struct error *err);
int ingest_judge_at(struct service *service, const char *path, size_t length,
                    const struct sample *sample, const struct origin *origin,
                    struct error *err);

/* 0 if `who` may write the directory's `update`. */
int ingest_check_rights(struct service *service, const struct node *node,
                        const struct credentials *who, struct error *err);

/* Records a refusal of origin->line, and returns its negative errno. `node` may
 * be NULL. */
int ingest_refuse(struct service *service, struct node *node,
                  const struct origin *origin, const struct error *err);
