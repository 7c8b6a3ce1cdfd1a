#include "fs/query/roster.h"

#include <stdlib.h>
#include <sys/param.h>

int roster_enlist(struct roster *roster, const struct walk_entry *entry,
                  const char *path, const struct definition *definition,
                  struct error *err)
{
    uint32_t columns = 0;

    for (uint32_t i = 0; i < definition->source_count; i++)
        columns += query_wants_source(roster->request->query,
                                      definition->sources[i].name);
    if (columns == 0)
        return 0;

    const struct member member = { entry->node, definition,
                                   entry->stat.last_update, strdup(path) };
    if (member.path)
        buf_add(&roster->members, &member, sizeof member);
    if (!member.path || roster->members.failure) {
        free(member.path);
        return error_no_memory(err);
    }
    node_retain(member.node);
    definition_retain(member.definition);
    roster->columns += columns;
    return 0;
}

int roster_add(void *context, const struct walk_entry *entry,
               const struct definition *definition, struct error *err)
{
    struct roster *roster = context;

    if (!plan_can_answer(roster->request->query, definition))
        return 0;
    return roster_enlist(roster, entry, entry->path, definition, err);
}

int roster_settle(struct roster *roster, struct error *err)
{
    const struct render_request *request = roster->request;
    struct query *query = &roster->query;
    usec latest = 0;

    for (size_t i = 0; i < roster_count(roster); i++)
        if (roster_member(roster, i)->last_update > latest)
            latest = roster_member(roster, i)->last_update;
    *query = *request->query;
    if (plan_range(request->query, latest, request->now, &query->start,
                   &query->end, err) < 0)
        return error_result(err);
    query->has_start = query->has_end = query->has_function = true;
    query->sources_filter = true;

    roster->plan = (struct plan){ .function = query->function, .first = 1 };
    for (size_t i = 0; i < roster_count(roster); i++) {
        const struct member *member = roster_member(roster, i);
        struct plan plan;

        if (plan_query(query, request->now, member->definition,
                       member->last_update, &plan, err) < 0)
            return error_wrap(err, "%s", member->path);
        if (plan.grid.step > roster->plan.grid.step)
            roster->plan = plan;
    }
    query->grid.step = roster->plan.grid.step;

    /* If one has the open row, then all must. */
    for (size_t i = 0; i < roster_count(roster); i++) {
        const struct member *member = roster_member(roster, i);

        if (!plan_takes_open_row(query, member->definition,
                                 MIN(member->last_update, request->now),
                                 query->end))
            continue;
        query->end = plan_round_up(&query->grid, request->query->has_end
                                                     ? query->end
                                                     : MAX(query->end, latest));
        plan_rows(query, query->start, query->end, &roster->plan);
        break;
    }
    /* On a bound, the end gives these rows whatever becomes of a member. */
    if (roster_count(roster) > 0) {
        query->end = SECONDS(grid_end(&query->grid, roster->plan.last));
        query->start = MIN(query->start, query->end);
    }
    return 0;
}

int roster_read(const struct roster *roster, const struct member *member,
                struct table *out, struct error *err)
{
    struct render_request own = *roster->request;

    own.node = member->node;
    own.query = &roster->query;
    return fetch_metric(&own, out, err);
}

void roster_free(struct roster *roster)
{
    for (size_t i = 0; i < roster_count(roster); i++) {
        const struct member *member = roster_member(roster, i);

        node_release(member->node);
        definition_release(member->definition);
        free(member->path);
    }
    buf_free(&roster->members);
}
