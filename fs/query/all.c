/* all.csv: the metrics beneath a directory side by side, in one table.
 *
 * The range, the step and the columns are settled from the definitions alone,
 * so that a table too large is refused before any archive is opened. */
#include <math.h>

#include "fs/core/walk.h"
#include "fs/query/plan.h"
#include "fs/render/data.h"
#include "store/base/cleanup.h"
#include "store/base/escape.h"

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
    struct table table;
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
    table_free(&sheet->table);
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
                  struct error *err)
{
    struct sheet *sheet = context;
    const struct definition *definition = entry->definition;
    const struct member member = { entry->node, definition,
                                   entry->stat->last_update,
                                   sheet->paths.size };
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

    if (fetch_range(sheet->request->query, sheet->last_update, now,
                    &query->start, &query->end, err) < 0)
        return error_result(err);
    query->has_start = query->has_end = query->has_function = true;
    query->source_count = 0;

    *widest = (struct plan){ .first = 1 };
    for (size_t i = 0; i < count; i++) {
        struct plan plan;

        if (plan_query(query, now, members[i].definition,
                       members[i].last_update, &plan, err) < 0)
            return error_wrap(err, "%s", sheet->paths.data + members[i].path);
        if (plan.step > widest->step)
            *widest = plan;
    }
    query->step = widest->step;
    return plan_check_size(widest, sheet->columns, err);
}

static int make_table(struct sheet *sheet, const struct plan *plan,
                      struct error *err)
{
    struct table *table = &sheet->table;

    table->first = plan->first * plan->step;
    table->step = plan->step;
    table->columns = (uint32_t)sheet->columns;
    if (plan->last >= plan->first)
        table->rows = (size_t)(plan->last - plan->first + 1);
    table->cells = malloc((table->rows * table->columns + 1) * sizeof(double));
    return table->cells ? 0 : error_no_memory(err);
}

/* A metric that cannot be read keeps its columns, empty, and `errors` in this
 * directory says why. */
static int read_member(const struct sheet *sheet, const struct member *member,
                       struct image **image, struct table *table,
                       struct error *err)
{
    const struct render_request *request = sheet->request;

    if (fetch_metric(request->service->store, member->node, &sheet->query,
                     request->now, image, table, err) == 0)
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

/* Fills the columns from *column on, and adds their names to the header. */
static int add_member(struct sheet *sheet, const struct member *member,
                      uint32_t *column, struct buf *out, struct error *err)
{
    AUTO(image_freep) struct image *image = NULL;
    AUTO(table_free) struct table own = { 0 };
    AUTO(buf_free) struct buf heading = { 0 };
    struct table *table = &sheet->table;

    if (read_member(sheet, member, &image, &own, err) < 0)
        return error_result(err);
    for (uint32_t i = 0; i < member->definition->source_count; i++) {
        const char *name = member->definition->sources[i].name;

        if (!is_wanted(sheet, &member->definition->sources[i]))
            continue;
        /* By name, since the metric may have been redefined meanwhile. */
        const int source = image ? definition_find_source(image->definition,
                                                          name, strlen(name))
                                 : -1;
        for (size_t row = 0; row < table->rows; row++)
            table->cells[row * table->columns + *column] =
                source < 0 ? NAN
                           : own.cells[row * own.columns + (size_t)source];
        ++*column;

        heading.size = 0;
        buf_printf(&heading, "%s:%s", sheet->paths.data + member->path, name);
        buf_add_char(out, ',');
        escape_csv(out, buf_string(&heading));
    }
    return buf_check(&heading, err);
}

int render_all_csv(const struct render_request *request, struct buf *out,
                   struct error *err)
{
    AUTO(sheet_free)
    struct sheet sheet = { .request = request, .query = *request->query };
    struct plan plan;
    uint32_t column = 0;
    size_t count;

    if (walk_metrics(request, enlist, &sheet, err) < 0 ||
        settle_rows(&sheet, &plan, err) < 0 ||
        make_table(&sheet, &plan, err) < 0)
        return error_result(err);

    const struct member *members = members_of(&sheet, &count);
    buf_add_text(out, "time");
    for (size_t i = 0; i < count; i++)
        if (add_member(&sheet, &members[i], &column, out, err) < 0)
            return error_result(err);
    buf_add_char(out, '\n');
    return data_csv(&sheet.table, request->query->iso_time, out, err);
}
