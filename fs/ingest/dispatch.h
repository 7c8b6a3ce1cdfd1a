/* dispatch.h: one whole line to its metric. intake.c cuts the lines. */
#pragma once

#include "fs/core/path_cache.h"
#include "fs/ingest/dialects/dialect.h"
#include "fs/ingest/ingest.h"
#include "fs/ingest/intake.h"

/* What lasts as long as the file is open. */
struct channel {
    struct service *service;
    struct intake_plan plan;
    struct credentials who; /* the copy that plan.who points to */
    struct route metric;    /* INTAKE_METRIC */
    struct path_cache routes;
    struct buf under; /* plan.under and a slash, or empty */
    struct dialect_state spelling;
    struct series series; /* of a line that has no route */
    struct buf path;      /* of that series, from the root */
    bool binary;          /* a NUL has come, so not all of this is text */
    bool told_binary;
};

/* So many lines hold the store's lock for some microseconds. */
enum {
    LONGEST_RUN = 64
};

/* What the lines of one system call share, so that none of them reads the clock
 * or takes a lock for it. */
struct delivery {
    struct channel *channel;
    const struct dialect *dialect;
    bool judging; /* nothing is stored or recorded */
    bool passes_barriers;
    struct origin origin;
    struct error err;
    size_t lookahead; /* how many lines are worth trying as a run */
    struct line line;
    struct line_room room;
};

enum pace {
    PACE_PATIENT,
    PACE_HURRIED, /* as origin.hurried */
    PACE_CLOSING, /* patient, but it is itself what a barrier stands for */
    PACE_JUDGING,
};

void delivery_begin(struct delivery *delivery, struct channel *channel,
                    enum pace pace);
void delivery_end(struct delivery *delivery); /* fits AUTO() */

/* The line has no newline. Returns 0, -EWOULDBLOCK if it is hurried and would
 * wait, or the negative errno of its refusal. */
int dispatch_line(struct delivery *delivery, const char *text, size_t length);

/* Stores the first of at most LONGEST_RUN lines, for as long as each is a timed
 * sample for a known metric that is taken at once. Returns how many. That is
 * what dispatch_line() would do, in fewer steps. */
size_t dispatch_run(struct delivery *delivery, const struct span *texts,
                    size_t count);

/* Refuses the line for the cause in delivery->err. */
int dispatch_refuse(struct delivery *delivery, const char *text, size_t length);

/* Whether the line is blank or a comment. */
bool dispatch_ignores(const char *text, size_t length);
