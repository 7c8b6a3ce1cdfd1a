#include "fs/query/all.h"

#include <math.h>

#include "fs/query/combine.h"
#include "fs/query/figures.h"
#include "store/base/cleanup.h"

/* The columns so far. With `top`, those that lead: a better one takes the place
 * of the last, so that the others need not be held. */
struct sheet {
    const struct roster *roster;
    struct table table;
    uint32_t count;
    struct rank {
        double average;
        uint32_t column;
    } ranks[QUERY_MAX_TOP]; /* the highest first */
};

static void sheet_free(struct sheet *sheet)
{
    table_free(&sheet->table);
}

/* Gives the place for a column with that average, if it is to have one. */
static bool find_place(struct sheet *sheet, double average, uint32_t *column)
{
    struct rank *ranks = sheet->ranks;
    const bool full = sheet->count == sheet->table.columns;
    uint32_t rank = sheet->count;

    while (rank > 0 && ranks[rank - 1].average < average)
        rank--;
    if (isnan(average) || rank == sheet->table.columns)
        return false;
    *column = full ? ranks[sheet->count - 1].column : sheet->count++;
    memmove(&ranks[rank + 1], &ranks[rank],
            (sheet->count - 1 - rank) * sizeof *ranks);
    ranks[rank] = (struct rank){ average, *column };
    return true;
}

static int rank_columns(struct sheet *sheet, const struct table *own,
                        const char *path, struct error *err)
{
    for (uint32_t c = 0, place; c < own->columns; c++)
        if (find_place(sheet, figures_average(own, c), &place) &&
            table_copy_column(&sheet->table, place, own, c, path, err) < 0)
            return error_result(err);
    return 0;
}

/* The columns are those that the member had when the room for them was made. */
static int append_columns(struct sheet *sheet, const struct member *member,
                          const struct table *own, struct error *err)
{
    struct table *table = &sheet->table;

    for (uint32_t i = 0; i < member->definition->source_count; i++) {
        const char *name = member->definition->sources[i].name;
        uint32_t c = 0;

        if (!query_wants_source(&sheet->roster->query, name))
            continue;
        const uint32_t place = sheet->count++;

        while (c < own->columns && strcmp(own->headings[c].name, name) != 0)
            c++;
        for (size_t row = 0; c == own->columns && row < table->rows; row++)
            *table_cell(table, row, place) = NAN;
        if ((c < own->columns
                 ? table_copy_column(table, place, own, c, member->path, err)
                 : table_name(table, place, member->path, name, NULL, err)) < 0)
            return error_result(err);
    }
    return 0;
}

/* A metric that cannot be read keeps its columns, empty, and `errors` in this
 * directory says why. With `top` that would not show, so it fails. */
static int add_member(struct sheet *sheet, const struct member *member,
                      struct error *err)
{
    const struct render_request *request = sheet->roster->request;
    AUTO(table_free) struct table own = { 0 };
    const int result = roster_read(sheet->roster, member, &own, err);

    if (request->query->top && result < 0)
        return result == -ENOENT ? 0 : error_wrap(err, "%s", member->path);
    if (request->query->top)
        return rank_columns(sheet, &own, member->path, err);
    if (result == -ENOMEM)
        return result;
    if (result < 0) {
        table_free(&own); /* it may be half made */
        error_prefix(err, "the columns of %s are left empty", member->path);
        refusals_add(
            request->service,
            &(struct refusal){ .node = request->node,
                               .uid = request->who ? request->who->uid : 0,
                               .warning = true,
                               .personal = true,
                               .file = "all.csv",
                               .cause = err->text });
    }
    return append_columns(sheet, member, &own, err);
}

static int fill_sheet(struct sheet *sheet, struct error *err)
{
    const struct roster *roster = sheet->roster;
    const struct query *query = &roster->query;
    const uint64_t columns = query->top && query->top < roster->columns
                                 ? query->top
                                 : roster->columns;
    AUTO(table_free) struct table combined = { 0 };

    if (plan_check_size(query, &roster->plan, columns, err) < 0 ||
        table_init(&sheet->table, &roster->plan, (uint32_t)columns, err) < 0)
        return error_result(err);
    if (query->combine)
        return combine_roster(roster, &combined, err) < 0
                   ? error_result(err)
                   : rank_columns(sheet, &combined, NULL, err);
    for (size_t i = 0; i < roster_count(roster); i++)
        if (add_member(sheet, roster_member(roster, i), err) < 0)
            return error_result(err);
    return 0;
}

static int copy_by_rank(const struct sheet *sheet, struct table *out,
                        struct error *err)
{
    if (table_init(out, &sheet->roster->plan, sheet->count, err) < 0)
        return error_result(err);
    for (uint32_t c = 0; c < sheet->count; c++) {
        const uint32_t from = sheet->ranks[c].column;

        if (table_copy_column(out, c, &sheet->table, from,
                              sheet->table.headings[from].path, err) < 0)
            return error_result(err);
    }
    return 0;
}

int all_table(const struct render_request *request, struct table *out,
              struct error *err)
{
    const struct query *query = request->query;
    AUTO(roster_free) struct roster roster = { .request = request };
    AUTO(sheet_free) struct sheet sheet = { .roster = &roster };

    if (members_walk(request, roster_add, &roster, err) < 0 ||
        roster_settle(&roster, err) < 0)
        return error_result(err);
    if (query->combine && !query->top)
        return combine_roster(&roster, out, err);
    if (fill_sheet(&sheet, err) < 0)
        return error_result(err);
    if (query->top)
        return copy_by_rank(&sheet, out, err);
    *out = sheet.table;
    sheet.table = (struct table){ 0 };
    return 0;
}
