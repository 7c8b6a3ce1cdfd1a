/* roster.h: several metrics, to be read one by one over the same rows.
 *
 * The range and the step are settled from the definitions alone, so that what
 * is too large is refused before any archive is opened. */
#pragma once

#include "fs/query/fetch.h"
#include "fs/query/members.h"

struct member {
    struct node *node; /* a reference, as the next */
    const struct definition *definition;
    usec last_update;
    char *path;
};

/* Starts with a request and nothing else. */
struct roster {
    const struct render_request *request;
    struct buf members; /* of struct member */
    uint64_t columns;   /* that the query wants of them all */

    struct query query; /* what each member is asked, once settled */
    struct plan plan;
};

static inline size_t roster_count(const struct roster *roster)
{
    return roster->members.size / sizeof(struct member);
}

static inline const struct member *roster_member(const struct roster *roster,
                                                 size_t index)
{
    return (const struct member *)(const void *)roster->members.data + index;
}

/* Adds a metric under `path`, unless it lacks all of the query's sources. */
int roster_enlist(struct roster *roster, const struct walk_entry *entry,
                  const char *path, const struct definition *definition,
                  struct error *err);

/* The same as a walk's visitor, with the roster for a context. It also leaves
 * out a metric that lacks the query's `cf`. */
members_fn roster_add;

/* Gives all one range, and the widest step that any would have alone. */
int roster_settle(struct roster *roster, struct error *err);

/* The member's table, with those of the query's sources that it has now. */
int roster_read(const struct roster *roster, const struct member *member,
                struct table *out, struct error *err);

void roster_free(struct roster *roster);
