/* The range, the step and the columns are settled from the definitions alone,
 * so that a table too large is refused before any archive is opened. */
#include "fs/query/all.h"

#include <math.h>

#include "fs/query/members.h"
#include "store/base/cleanup.h"

struct member {
    struct node *node; /* a reference, as the next */
    const struct definition *definition;
    usec last_update;
    size_t path; /* its place in `paths` */
};

struct sheet {
    const struct render_request *request;
    struct query query; /* what each member is asked */
    struct buf members; /* of struct member */
    struct buf paths;
    usec last_update; /* the latest of all */
    uint64_t columns;
};

static const struct member *members_of(const struct sheet *sheet, size_t *count)
{
    *count = sheet->members.size / sizeof(struct member);
    return (const struct member *)(const void *)sheet->members.data;
}

static void sheet_free(struct sheet *sheet)
{
    size_t count;
    const struct member *members = members_of(sheet, &count);

    for (size_t i = 0; i < count; i++) {
        node_release(members[i].node);
        definition_release(members[i].definition);
    }
    buf_free(&sheet->members);
    buf_free(&sheet->paths);
}

/* Here `source` is a filter: no metric need have every one that it names. */
static bool is_wanted(const struct sheet *sheet, const struct source *source)
{
    const struct query *query = sheet->request->query;

    for (uint16_t i = 0; i < query->source_count; i++)
        if (strcmp(query->text + query->sources[i], source->name) == 0)
            return true;
    return query->source_count == 0;
}

static int enlist(void *context, const struct walk_entry *entry,
                  const struct definition *definition, struct error *err)
{
    struct sheet *sheet = context;
    const struct member member = { entry->node, definition,
                                   entry->stat.last_update, sheet->paths.size };
    uint32_t columns = 0;

    for (uint32_t i = 0; i < definition->source_count; i++)
        columns += is_wanted(sheet, &definition->sources[i]);
    if (columns == 0 || !plan_has_function(definition, sheet->query.function))
        return 0;

    buf_add(&sheet->members, &member, sizeof member);
    if (sheet->members.failure)
        return error_no_memory(err);
    node_retain(member.node);
    definition_retain(member.definition);
    sheet->columns += columns;
    if (member.last_update > sheet->last_update)
        sheet->last_update = member.last_update;
    buf_add(&sheet->paths, entry->path, strlen(entry->path) + 1);
    return buf_check(&sheet->paths, err);
}

/* Gives all members one range, and the widest step that any would have. */
static int settle_rows(struct sheet *sheet, struct plan *widest,
                       struct error *err)
{
    struct query *query = &sheet->query;
    const usec now = sheet->request->now;
    size_t count;
    const struct member *members = members_of(sheet, &count);

    if (plan_range(sheet->request->query, sheet->last_update, now,
                   &query->start, &query->end, err) < 0)
        return error_result(err);
    query->has_start = query->has_end = query->has_function = true;
    query->source_count = 0;

    *widest = (struct plan){ .function = query->function, .first = 1 };
    for (size_t i = 0; i < count; i++) {
        struct plan plan;

        if (plan_query(query, now, members[i].definition,
                       members[i].last_update, &plan, err) < 0)
            return error_wrap(err, "%s", sheet->paths.data + members[i].path);
        if (plan.step > widest->step)
            *widest = plan;
    }
    query->step = widest->step;
    return plan_check_size(query, widest, sheet->columns, err);
}

/* A metric that cannot be read keeps its columns, empty, and `errors` in this
 * directory says why. */
static int read_member(const struct sheet *sheet, const struct member *member,
                       struct table *table, struct error *err)
{
    const struct render_request *request = sheet->request;
    struct render_request own = *request;

    own.node = member->node;
    own.query = &sheet->query;
    if (fetch_metric(&own, table, err) == 0)
        return 0;
    if (err->code == ENOMEM)
        return error_result(err);
    error_prefix(err, "the columns of %s are left empty",
                 sheet->paths.data + member->path);
    refusals_add(request->service,
                 &(struct refusal){ .node = request->node,
                                    .uid = request->who ? request->who->uid : 0,
                                    .warning = true,
                                    .personal = true,
                                    .file = "all.csv",
                                    .cause = err->text });
    return 0;
}

/* Fills the columns from *column on. */
static int add_member(const struct sheet *sheet, const struct member *member,
                      struct table *table, uint32_t *column, struct error *err)
{
    const struct definition *definition = member->definition;
    AUTO(table_free) struct table own = { 0 };

    if (read_member(sheet, member, &own, err) < 0)
        return error_result(err);
    for (uint32_t i = 0; i < definition->source_count; i++) {
        const char *name = definition->sources[i].name;

        if (!is_wanted(sheet, &definition->sources[i]))
            continue;
        /* By name, since the metric may have been redefined meanwhile. */
        const int source =
            own.definition
                ? definition_find_source(own.definition, name, strlen(name))
                : -1;
        for (size_t row = 0; row < table->rows; row++)
            *table_cell(table, row, *column) =
                source < 0 ? NAN : *table_cell(&own, row, (uint32_t)source);
        if (table_name(table, (*column)++, sheet->paths.data + member->path,
                       name, definition->unit, err) < 0)
            return error_result(err);
    }
    return 0;
}

int all_table(const struct render_request *request, struct table *out,
              struct error *err)
{
    AUTO(sheet_free)
    struct sheet sheet = { .request = request, .query = *request->query };
    struct plan plan;
    uint32_t column = 0;
    size_t count;

    if (members_walk(request, enlist, &sheet, err) < 0 ||
        settle_rows(&sheet, &plan, err) < 0 ||
        table_init(out, &plan, (uint32_t)sheet.columns, err) < 0)
        return error_result(err);

    const struct member *members = members_of(&sheet, &count);
    for (size_t i = 0; i < count; i++)
        if (add_member(&sheet, &members[i], out, &column, err) < 0)
            return error_result(err);
    return 0;
}
