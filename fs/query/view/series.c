/* series.c: a view's answer as a table. Each of its rows goes into the row of
 * the table that holds its time. Those with the same texts form a *group*,
 * which has a column for each column of numbers. */
#include <math.h>
#include <xxhash.h>

#include "fs/query/view/view.h"
#include "store/base/cleanup.h"
#include "store/base/container.h"
#include "store/base/hash_table.h"
#include "store/base/output.h"

enum {
    MAX_GROUPS = 10000
};

struct group {
    struct hash_link link;
    char *name;
};

struct pivot {
    const struct query *query;
    struct answer answer;
    bool has_text;
    enum role {
        ROLE_UNWANTED,
        ROLE_NUMBERS,
        ROLE_TEXT,
    } * roles; /* of the answer's columns */
    uint32_t numbers;

    struct group *groups;
    uint32_t group_count;
    struct hash_table by_name;
    uint32_t *group_of_row;
};

static void pivot_free(struct pivot *pivot)
{
    for (uint32_t g = 0; g < pivot->group_count; g++)
        free(pivot->groups[g].name);
    hash_table_free(&pivot->by_name);
    free(pivot->groups);
    free(pivot->group_of_row);
    free(pivot->roles);
    answer_free(&pivot->answer);
}

static struct cell cell_at(const struct pivot *pivot, size_t row,
                           uint32_t column)
{
    return cells_at(&pivot->answer.cells,
                    answer_index(&pivot->answer, row, column));
}

static void find_roles(struct pivot *pivot)
{
    const struct answer *answer = &pivot->answer;

    for (uint32_t c = 1; c < answer_columns(answer); c++) {
        size_t row = 0;

        while (row < answer->rows && cell_at(pivot, row, c).type != CELL_TEXT)
            row++;
        if (row < answer->rows)
            pivot->roles[c] = ROLE_TEXT;
        else if (query_wants_source(pivot->query,
                                    cells_text(&answer->names, c)))
            pivot->roles[c] = ROLE_NUMBERS;
        pivot->numbers += pivot->roles[c] == ROLE_NUMBERS;
        pivot->has_text |= pivot->roles[c] == ROLE_TEXT;
    }
}

static void add_group_name(const struct pivot *pivot, size_t row,
                           struct buf *out)
{
    const char *separator = "";

    for (uint32_t c = 1; c < answer_columns(&pivot->answer); c++) {
        const struct cell cell = cell_at(pivot, row, c);

        if (pivot->roles[c] != ROLE_TEXT)
            continue;
        buf_add_text(out, separator);
        if (cell.type == CELL_TEXT)
            buf_add_text(out, cells_text(&pivot->answer.cells,
                                         answer_index(&pivot->answer, row, c)));
        else if (cell.type == CELL_NULL)
            buf_add_text(out, "(none)");
        else
            output_number(out, cell_number(cell));
        separator = ":";
    }
}

/* Returns its index. */
static int find_group(struct pivot *pivot, const char *name, struct error *err)
{
    const uint64_t hash = XXH3_64bits(name, strlen(name));
    struct group *group;

    for (struct hash_link *link = hash_table_chain(&pivot->by_name, hash); link;
         link = link->next) {
        group = CONTAINER_OF(link, struct group, link);
        if (strcmp(group->name, name) == 0)
            return (int)(group - pivot->groups);
    }
    if (pivot->group_count == MAX_GROUPS)
        return error_set(err, EFBIG,
                         "the columns of text have more than %d values",
                         MAX_GROUPS);
    group = &pivot->groups[pivot->group_count];
    group->name = strdup(name);
    if (!group->name)
        return error_no_memory(err);
    hash_table_add(&pivot->by_name, &group->link, hash);
    return (int)pivot->group_count++;
}

static int find_groups(struct pivot *pivot, struct error *err)
{
    const size_t rows = pivot->answer.rows;
    AUTO(buf_free) struct buf name = { 0 };

    pivot->roles = calloc(answer_columns(&pivot->answer), sizeof *pivot->roles);
    pivot->groups = malloc(MAX_GROUPS * sizeof *pivot->groups);
    pivot->group_of_row = calloc(rows + 1, sizeof *pivot->group_of_row);
    if (!pivot->roles || !pivot->groups || !pivot->group_of_row)
        return error_no_memory(err);
    find_roles(pivot);
    if (!pivot->has_text)
        return find_group(pivot, "", err);
    for (size_t row = 0; row < rows; row++) {
        name.size = 0;
        add_group_name(pivot, row, &name);

        const int group = find_group(pivot, buf_string(&name), err);
        if (group < 0)
            return group;
        pivot->group_of_row[row] = (uint32_t)group;
    }
    return buf_check(&name, err);
}

static int name_columns(const struct pivot *pivot, struct table *table,
                        struct error *err)
{
    const struct answer *answer = &pivot->answer;
    AUTO(buf_free) struct buf name = { 0 };
    uint32_t column = 0;

    for (uint32_t g = 0; g < pivot->group_count; g++) {
        for (uint32_t c = 1; c < answer_columns(answer); c++) {
            if (pivot->roles[c] != ROLE_NUMBERS)
                continue;
            name.size = 0;
            buf_add_text(&name, pivot->groups[g].name);
            if (!pivot->has_text || pivot->numbers > 1)
                buf_printf(&name, "%s%s", pivot->has_text ? ":" : "",
                           cells_text(&answer->names, c));
            if (table_name(table, column++, NULL, buf_string(&name), NULL,
                           err) < 0)
                return error_result(err);
        }
    }
    return buf_check(&name, err);
}

/* A time outside the table is passed over. */
static int place_row(const struct pivot *pivot, size_t row, struct table *table,
                     struct error *err)
{
    const double time = ceil(cell_number(cell_at(pivot, row, 0)));
    uint32_t column = pivot->group_of_row[row] * pivot->numbers;

    if (isnan(time))
        return error_set(
            err, EINVAL,
            "`time` must be a number of seconds since 1970 in every row");
    if (time <= (double)table_start(table, 0) ||
        time > (double)table_start(table, table->rows))
        return 0;
    const size_t at = table_row_after(table, (int64_t)time - 1);

    for (uint32_t c = 1; c < answer_columns(&pivot->answer); c++) {
        if (pivot->roles[c] != ROLE_NUMBERS)
            continue;
        const double x = cell_number(cell_at(pivot, row, c));
        double *cell = table_cell(table, at, column++);

        if (isnan(x))
            continue;
        if (!isnan(*cell))
            return error_set(err, EINVAL,
                             "two values fall into the row that ends at %lld; "
                             "GROUP BY time, or select a column of text, such "
                             "as path, that tells them apart",
                             (long long)table_time(table, at));
        *cell = x;
    }
    return 0;
}

int view_table(const struct render_request *request, struct table *out,
               struct error *err)
{
    const struct query *query = request->query;
    AUTO(pivot_free) struct pivot pivot = { .query = query };
    const struct answer *answer = &pivot.answer;

    if (view_answer(request, &pivot.answer, err) < 0)
        return error_result(err);
    if (!answer_has_time(answer))
        return error_set(err, EINVAL,
                         "this file needs a view whose first column is `time`; "
                         "read data.csv");
    if (find_groups(&pivot, err) < 0)
        return error_result(err);
    if (pivot.numbers == 0)
        return error_set(err, EINVAL, "the view has no %scolumn of numbers",
                         query->source_count ? "such " : "");

    struct plan plan = { .function = query->function,
                         .sum = answer->of_amounts ||
                                (query->sum && !answer->of_rates),
                         .events = query->events,
                         .grid = answer->grid };
    const uint32_t columns = pivot.group_count * pivot.numbers;

    plan_rows(query, answer->start, answer->end, &plan);
    if (plan_check_size(query, &plan, columns, err) < 0 ||
        table_init(out, &plan, columns, err) < 0 ||
        name_columns(&pivot, out, err) < 0)
        return error_result(err);
    out->mixed = answer->of_neither || (answer->of_amounts && answer->of_rates);
    table_note_origin(out, &(struct table){ .resolution = answer->resolution,
                                            .updated = answer->updated });
    for (size_t i = 0; i < out->rows * columns; i++)
        out->cells[i] = NAN;
    for (size_t row = 0; row < answer->rows; row++)
        if (place_row(&pivot, row, out, err) < 0)
            return error_result(err);
    return 0;
}
