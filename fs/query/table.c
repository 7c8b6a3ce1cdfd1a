#include "fs/query/table.h"

#include <stdlib.h>

int table_init(struct table *table, const struct plan *plan, uint32_t columns,
               struct error *err)
{
    table->first = plan->first * plan->step;
    table->step = plan->step;
    table->function = plan->function;
    if (plan->last >= plan->first)
        table->rows = (size_t)(plan->last - plan->first + 1);
    /* One more of each, since malloc(0) may be NULL. */
    table->headings = calloc((size_t)columns + 1, sizeof *table->headings);
    table->cells = malloc((table->rows * columns + 1) * sizeof *table->cells);
    if (!table->headings || !table->cells)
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

void table_free(struct table *table)
{
    for (uint32_t c = 0; c < table->columns; c++) {
        free(table->headings[c].path);
        free(table->headings[c].name);
        free(table->headings[c].unit);
    }
    free(table->headings);
    free(table->cells);
    definition_release(table->definition);
    *table = (struct table){ 0 };
}
