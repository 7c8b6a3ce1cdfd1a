/* ingest.h: where every live sample enters, whoever sent it. It comes as part
 * of a *run*, which may have one sample, and costs one hold of the store's
 * lock.
 */
#pragma once

#include "fs/core/service.h"
#include "fs/ingest/line.h"
#include "fs/ingest/series.h"

enum pace {
    PACE_PATIENT,

    /* The caller is an event loop. What would wait is -EWOULDBLOCK instead,
     * changes nothing and is no refusal. */
    PACE_HURRIED,

    PACE_CLOSING, /* patient, but it is itself what a barrier stands for */
    PACE_JUDGING, /* refuses alike, but stores and records nothing */
};

/* Of a scrape. */
struct attendance {
    usec time;        /* of its lines, unless they have their own */
    struct buf ids;   /* of the metrics that have taken a sample of that time */
    unsigned to_tell; /* how many more refusals go into `errors` */
};

/* Whether the same sample may be taken if it is sent again. */
static inline bool ingest_is_transient(int code)
{
    return code == ENOSPC || code == EIO || code == ENOMEM || code == EAGAIN ||
           code == EBUSY;
}

/* Where a run came from, for rights and for `errors`. */
struct origin {
    struct service *service;
    const struct config *config; /* in force */
    usec now;
    const struct credentials *who;
    const char *file;
    enum pace pace;
    bool may_create; /* a first sample makes the metric from a template */

    /* Its metric's sources may come a few at a time. A new name adds a source,
     * and samples of one time make one. */
    bool in_fields;

    bool has_nanos;                /* its times are finer than a sample's */
    const enum source_type *type;  /* of the sources that it makes, or NULL */
    atomic_long *allowance;        /* or NULL: how many more it may make */
    struct error *first_refusal;   /* or NULL; as in struct intake_plan */
    struct attendance *attendance; /* or NULL */

    /* The rest is NULL, or is for a run's last sample alone. This is what a new
     * metric is to be, and where, if the sample has no node. */
    const struct named_series *series;

    /* For a sample that means "now". It goes after *stamp and after any sample
     * of the same moment, and *stamp becomes the time that it got. */
    usec *stamp;
};

enum {
    LONGEST_RUN = 64, /* so many hold the store's lock for some microseconds */
    RUN_VALUES = 256, /* after which it takes no further line */
};

struct sample_run {
    size_t count, done;
    size_t used; /* of `values` and `names` */
    struct addressed samples[LONGEST_RUN];
    struct span texts[LONGEST_RUN]; /* to show in `errors` */
    struct line lines[LONGEST_RUN];
    struct value values[RUN_VALUES + MAX_SOURCES];
    struct span names[RUN_VALUES + MAX_SOURCES];
};

static inline void sample_run_clear(struct sample_run *run)
{
    run->count = run->done = run->used = 0;
}

static inline bool sample_run_has_room(const struct sample_run *run)
{
    return run->count < LONGEST_RUN && run->used <= RUN_VALUES;
}

/* Where to parse the next line. It joins the run by sample_run_add(). */
static inline struct line *sample_run_next(struct sample_run *run, usec now)
{
    struct line *line = &run->lines[run->count];

    assert(sample_run_has_room(run));
    line->values = run->values + run->used;
    line->names = run->names + run->used;
    line->sample = (struct sample){ .time = now, .values = line->values };
    line->timing = TIMING_IMPLIED;
    line->left_out.length = line->member = line->nanos = 0;
    line->has_odd_names = line->was_moved = false;
    return line;
}

static inline void sample_run_add(struct sample_run *run, struct node *node,
                                  struct span text)
{
    const struct sample *sample = &run->lines[run->count].sample;

    run->samples[run->count] = (struct addressed){ node, sample };
    run->texts[run->count++] = text;
    run->used += sample->count;
}

/* Checks max_future, stores, and records a refusal or warning. It may stop
 * early, and moves run->done past those that it has dealt with. Returns 0, the
 * refusal of the last of those, or -EWOULDBLOCK for the next.
 *
 * The caller has checked its rights on the nodes, and calls store_settle()
 * before it replies. A sample that had no node gets a reference to the one that
 * it made. */
int ingest_run(const struct origin *origin, struct sample_run *run,
               struct error *err);

/* The same for one line with a member of a set, which is passed over if its
 * metric has had that member in that minute. */
int ingest_member(const struct origin *origin, struct sample_run *run,
                  struct error *err);

/* 0 if `who` may write the directory's `update`. */
int ingest_check_rights(struct service *service, const struct node *node,
                        const struct credentials *who, struct error *err);

/* Comes before what would wait: 0, or -EWOULDBLOCK for one who is hurried. */
int ingest_may_wait(const struct origin *origin, struct error *err);

/* Puts a warning into `errors`. `node` may be NULL. */
void ingest_warn(const struct origin *origin, struct node *node,
                 struct span line, const char *format, ...) PRINTF_LIKE(4, 5);

/* The same for a refusal, unless the line only has to wait. Returns it. */
int ingest_refuse(const struct origin *origin, struct node *node,
                  struct span line, const struct error *err);

/* ---- growth.c: the metrics and sources that samples make ---- */

/* The definition that the sample would make there, unless it could make none.
 * The caller releases *out either way. */
int growth_choose(const struct origin *origin, struct addressed one,
                  const struct definition **out, struct error *err);

/* Succeeds too if another writer has just made the directory a metric. Slow. */
int growth_make_metric(const struct origin *origin, struct node *node,
                       const struct definition *definition, struct error *err);

/* Replaces the line's fields by the names of their sources, which lie in
 * `room`. `node` may be NULL. */
void growth_name_sources(const struct origin *origin, struct node *node,
                         struct line *line, struct buf *room);

/* Whether the sample names a source that it is to add to its metric. */
bool growth_is_due(const struct origin *origin, struct addressed one);

/* Adds those of the first sample, and keeps the history. That costs by the
 * metric's width, so those of the others come too, if all fit. Slow. */
int growth_add_sources(const struct origin *origin,
                       const struct addressed *samples, size_t count,
                       struct error *err);
