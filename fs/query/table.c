#include "fs/query/table.h"

#include <ctype.h>
#include <stdlib.h>

static bool set_bounds(struct table *table, const struct plan *plan)
{
    table->bounds = malloc((table->rows + 1) * sizeof *table->bounds);
    if (!table->bounds)
        return false;
    for (size_t i = 0; i <= table->rows; i++)
        table->bounds[i] = grid_end(&plan->grid, plan->first - 1 + (int64_t)i);
    for (size_t row = 0; row < table->rows; row++)
        if (row == 0 || table_seconds(table, row) > table->resolution)
            table->resolution = table_seconds(table, row);
    return true;
}

int table_init(struct table *table, const struct plan *plan, uint32_t columns,
               struct error *err)
{
    table->first = grid_end(&plan->grid, plan->first);
    table->step = table->resolution = plan->grid.step;
    table->period = plan->grid.period;
    table->sum = plan->sum;
    table->events = plan->events;
    table->function = plan->function;
    if (plan->last >= plan->first)
        table->rows = (size_t)(plan->last - plan->first + 1);
    /* One more of each, since malloc(0) may be NULL. */
    table->headings = calloc((size_t)columns + 1, sizeof *table->headings);
    table->cells = malloc((table->rows * columns + 1) * sizeof *table->cells);
    if (!table->headings || !table->cells ||
        (table->period && !set_bounds(table, plan)))
        return error_no_memory(err);
    table->columns = columns;
    return 0;
}

static bool copy_text(char **copy, const char *text)
{
    free(*copy);
    *copy = text ? strdup(text) : NULL;
    return *copy || !text;
}

int table_name(struct table *table, uint32_t column, const char *path,
               const char *name, const char *unit, struct error *err)
{
    struct table_heading *heading = &table->headings[column];

    if (copy_text(&heading->path, path) && copy_text(&heading->name, name) &&
        copy_text(&heading->unit, unit))
        return 0;
    return error_no_memory(err);
}

void table_note_origin(struct table *table, const struct table *from)
{
    if (from->updated > table->updated)
        table->updated = from->updated;
    if (from->resolution > table->resolution)
        table->resolution = from->resolution;
}

int table_copy_column(struct table *table, uint32_t column,
                      const struct table *from, uint32_t from_column,
                      const char *path, struct error *err)
{
    const struct table_heading *heading = &from->headings[from_column];

    for (size_t row = 0; row < table->rows; row++)
        *table_cell(table, row, column) = *table_cell(from, row, from_column);
    table_note_origin(table, from);
    return table_name(table, column, path, heading->name, heading->unit, err);
}

size_t table_row_after(const struct table *table, int64_t time)
{
    if (!table->rows || time < table->first)
        return 0;
    const int64_t guess = (time - table->first) / table->step + 1;
    size_t row = guess < (int64_t)table->rows ? (size_t)guess : table->rows;

    while (table_start(table, row) > time)
        row--;
    while (row < table->rows && table_time(table, row) <= time)
        row++;
    return row;
}

void table_function_name(const struct table *table, struct buf *out)
{
    if (table->events.figure == FIGURE_PERCENTILE)
        buf_printf(out, "p%g", table->events.percent);
    else if (table->sum)
        buf_add_text(out, table->events.figure ? "count" : "sum");
    else
        for (const char *c = function_name(table->function); *c; c++)
            buf_add_char(out, (char)tolower(*c));
}

void table_free(struct table *table)
{
    for (uint32_t c = 0; c < table->columns; c++) {
        free(table->headings[c].path);
        free(table->headings[c].name);
        free(table->headings[c].unit);
    }
    free(table->headings);
    free(table->cells);
    free(table->bounds);
    free(table->figures);
    definition_release(table->definition);
    *table = (struct table){ 0 };
}
