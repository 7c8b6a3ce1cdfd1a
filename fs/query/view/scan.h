/* scan.h: one pass over one of a view's tables: the metrics that its conditions
 * name, and the part of their rows that is in memory. */
#pragma once

#include "fs/query/roster.h"
#include "fs/query/view/run.h"

/* A scan's *key* says all that it depends on. It is a list of strings, each a
 * letter and then its text. */
enum {
    KEY_TABLE = 'n',
    KEY_BY_TIME = 'o',
    KEY_OPTIONS = 'a',
    KEY_TIME_IS = 't', /* never kept: a join asks for one time after another */

    /* Conditions on the path, or in upper case on the source. */
    KEY_IS = 'e',
    KEY_GLOB = 'g',
    KEY_LIKE = 'l',
    KEY_FROM = 'f',
    KEY_BEFORE = 'b',
};

/* One source of one metric, over the rows of a batch. */
struct series {
    const char *path, *source;
    const double *cells;
    size_t stride;
};

struct scan {
    struct hash_link link;
    struct run *run;
    struct buf key;
    struct query query;
    struct render_request request;
    struct roster roster;        /* in the order of SQL's ORDER BY path */
    int64_t roster_bytes, bytes; /* in the budget, for those and the batch */

    /* The *batch* in memory is of members `from` up to but without `to`. */
    size_t from, to;
    struct cells cells; /* but for `data`: its rows */

    struct plan plan;    /* of `data`: all its rows, */
    int64_t first, last; /* and those of the batch */
    struct buf tables;   /* of struct table */
    struct buf series;   /* of struct series */
};

/* Takes the key. Finds the members, and reads none. */
int scan_new(struct run *run, struct buf *key, struct scan **out,
             struct error *err);
void scan_free(struct scan *scan); /* takes NULL */

/* Lays a table's argument over the options in *query. */
int scan_take_options(const char *options, usec now, struct query *query,
                      struct error *err);

/* The text for a letter of the key, or NULL. */
const char *scan_key_text(const struct scan *scan, char letter);

bool scan_wants_source(const struct scan *scan, const char *name);

/* Frees the batch. */
void scan_unload(struct scan *scan);

/* Counts more memory as the batch's, and checks the budget. */
int scan_charge(struct scan *scan, int64_t bytes, struct error *err);
