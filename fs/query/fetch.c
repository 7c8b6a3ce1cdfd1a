/* A table's row is made of *parts*: the archive's rows that overlap it, each
 * weighted by the seconds that they share. Usually there is just one. */
#include "fs/query/fetch.h"

#include <math.h>
#include <sys/param.h>

#include "fs/query/event_rows.h"
#include "fs/query/latest.h"
#include "fs/query/sums.h"
#include "store/base/cleanup.h"

static int refuse_source(const struct definition *definition, const char *name,
                         struct error *err)
{
    AUTO(buf_free) struct buf names = { 0 };

    for (uint32_t i = 0; i < definition->source_count; i++)
        buf_printf(&names, "%s%s", i ? ", " : "", definition->sources[i].name);
    return error_set(err, EINVAL, "no source is named '%s'; this metric has %s",
                     name, buf_string(&names));
}

int fetch_columns(const struct query *query,
                  const struct definition *definition,
                  uint32_t sources[MAX_SOURCES], struct error *err)
{
    if (query->source_count == 0 || query->sources_filter) {
        int count = 0;

        for (uint32_t i = 0; i < definition->source_count; i++)
            if (query_wants_source(query, definition->sources[i].name))
                sources[count++] = i;
        return count;
    }
    for (uint16_t i = 0; i < query->source_count; i++) {
        const char *name = query->text + query->sources[i];
        const int source =
            definition_find_source(definition, name, strlen(name));

        if (source < 0)
            return refuse_source(definition, name, err);
        sources[i] = (uint32_t)source;
    }
    return query->source_count;
}

/* All that can be settled, and refused, before a row is read. */
struct order {
    struct plan plan;
    uint32_t columns;
    uint32_t sources[MAX_SOURCES];
};

static int make_order(const struct query *query, usec now,
                      const struct definition *definition, usec last_update,
                      struct order *order, struct error *err)
{
    const int columns = fetch_columns(query, definition, order->sources, err);

    if (columns < 0 ||
        plan_query(query, now, definition, last_update, &order->plan, err) < 0)
        return error_result(err);
    order->columns = (uint32_t)columns;
    return plan_check_size(query, &order->plan, order->columns, err);
}

/* The parts of (start, end] that the archive has room for. */
static struct row_range parts_of(const struct plan *plan, int64_t start,
                                 int64_t end,
                                 const struct definition *definition,
                                 usec last_update)
{
    const uint32_t archive = (uint32_t)plan->archive;
    const int64_t width = row_seconds(definition, archive);
    const int64_t oldest = row_oldest(definition, archive, last_update);
    const int64_t newest = row_newest(definition, archive, last_update);
    const int64_t from = start > 0 ? start / width + 1 : 1;
    const int64_t to = (end + width - 1) / width;

    return (struct row_range){ from > oldest ? from : oldest,
                               to < newest ? to : newest };
}

static void select_samples(const struct order *order,
                           const struct definition *definition,
                           struct selection *selection)
{
    const struct plan *plan = &order->plan;

    for (uint32_t c = 0; plan->sum && c < order->columns; c++) {
        if (sums_want_samples(definition, order->sources[c])) {
            selection->samples_start =
                SECONDS(MAX(0, plan_shown_end(plan, plan->first - 1)));
            selection->samples_end = SECONDS(plan_shown_end(plan, plan->last));
        }
    }
}

int fetch_select(const struct query *query, usec now,
                 const struct definition *definition, const struct state *state,
                 struct selection *selection, struct error *err)
{
    struct order order;
    const struct plan *plan = &order.plan;

    if (make_order(query, now, definition, state->last_update, &order, err) < 0)
        return error_result(err);
    if (plan->archive < 0 || plan->last < plan->first)
        return 0;

    select_samples(&order, definition, selection);

    /* A sum looks at the row before, too. */
    const struct row_range parts = parts_of(
        plan, plan_shown_end(plan, plan->first - 1) - plan->sum,
        plan_shown_end(plan, plan->last), definition, state->last_update);
    struct row_range *selected = &selection->rows[plan->archive];
    if (parts.last < parts.first)
        return 0;
    if (selected->last < selected->first)
        *selected = parts;
    if (parts.first < selected->first)
        selected->first = parts.first;
    if (parts.last > selected->last)
        selected->last = parts.last;
    return 0;
}

/* How many rows from row n on lie side by side, at `row`. */
static size_t rows_adjacent(const struct ring *ring, uint32_t width, int64_t n,
                            const double *row)
{
    if (ring->count == 0) /* a season, which is in the state */
        return 1;
    return MIN((size_t)(ring->first + ring->count - n),
               ring->capacity - (size_t)(row - ring->cells) / width);
}

static void copy_rows(const struct image *image, const struct plan *plan,
                      struct table *table)
{
    const int64_t first = plan->first - plan->shift / plan->grid.step;
    const uint32_t width = image->definition->row_cells,
                   columns = table->columns;

    for (size_t i = 0, count; i < table->rows; i += count) {
        const int64_t n = first + (int64_t)i;
        const double *row = plan->archive < 0
                                ? NULL
                                : image_row(image, (uint32_t)plan->archive, n);

        count = row ? rows_adjacent(&image->rings[plan->archive], width, n, row)
                    : 1;
        count = MIN(count, table->rows - i);
        for (uint32_t c = 0; c < columns; c++) {
            const size_t source = table->headings[c].source;
            double *cells = table_cell(table, i, c);

            for (size_t k = 0; k < count; k++)
                cells[k * columns] = row ? row[k * width + source] : NAN;
        }
    }
}

/* One cell, while its parts are added up. */
struct blend {
    double value;
    double known; /* in rows of the archive */
};

static void blend_add(struct blend *blend, enum function function, double x,
                      double share, bool is_last)
{
    if (isnan(x))
        return;
    if (function == FUNCTION_MIN)
        blend->value = fmin(blend->value, x);
    else if (function == FUNCTION_MAX || function == FUNCTION_FAILURES)
        blend->value = fmax(blend->value, x);
    else if (function == FUNCTION_LAST)
        blend->value = is_last ? x : NAN;
    else
        blend->value = (blend->known > 0 ? blend->value : 0) + x * share;
    blend->known += share;
}

/* As in an archive, a row is unknown if more than `xff` of it is. */
static double blend_result(struct blend blend, enum function function,
                           double parts, double xff)
{
    const double slack = 1e-9; /* shares of straddling parts are rounded */

    if (parts - blend.known > parts * xff + slack)
        return NAN;
    if (function == FUNCTION_MIN || function == FUNCTION_MAX ||
        function == FUNCTION_LAST || function == FUNCTION_FAILURES)
        return blend.value;
    return blend.value / blend.known;
}

static void blend_row(const struct image *image, const struct plan *plan,
                      int64_t start, int64_t end, const struct table *table,
                      struct blend *blends)
{
    const uint32_t archive = (uint32_t)plan->archive;
    const int64_t width = row_seconds(image->definition, archive);
    const struct row_range parts = parts_of(plan, start, end, image->definition,
                                            image->state->last_update);

    for (uint32_t c = 0; c < table->columns; c++)
        blends[c] = (struct blend){ .value = NAN };
    for (int64_t part = parts.first; part <= parts.last; part++) {
        const double *row = image_row(image, archive, part);
        const int64_t to = part * width < end ? part * width : end;
        const int64_t from =
            (part - 1) * width > start ? (part - 1) * width : start;
        const double share = (double)(to - from) / (double)width;

        for (uint32_t c = 0; row && c < table->columns; c++)
            blend_add(&blends[c], plan->function,
                      row[table->headings[c].source], share, to == end);
    }
}

static void blend_rows(const struct image *image, const struct plan *plan,
                       struct table *table)
{
    const struct definition *definition = image->definition;
    const struct archive *archive = &definition->archives[plan->archive];
    const double xff = function_is_plain(plan->function) ? archive->xff : 0.5;
    const double width =
        (double)row_seconds(definition, (uint32_t)plan->archive);
    int64_t end = plan_shown_end(plan, plan->first - 1);
    struct blend blends[MAX_SOURCES];
    double *cell = table->cells;

    for (size_t i = 0; i < table->rows; i++) {
        const int64_t start = end;

        end = plan_shown_end(plan, plan->first + (int64_t)i);
        blend_row(image, plan, start, end, table, blends);
        for (uint32_t c = 0; c < table->columns; c++)
            *cell++ = blend_result(blends[c], plan->function,
                                   (double)(end - start) / width, xff);
    }
}

static void multiply_row(struct table *table, size_t row, double factor)
{
    for (uint32_t c = 0; c < table->columns; c++)
        *table_cell(table, row, c) *= factor;
}

/* The last rows of the table that the archive has not finished. */
static size_t unfinished_rows(const struct image *image,
                              const struct plan *plan)
{
    const int64_t width =
        plan->archive < 0
            ? 1
            : row_seconds(image->definition, (uint32_t)plan->archive);
    const int64_t finished =
        usec_seconds(image->state->last_update) / width * width;
    const int64_t last = plan->grid.period
                             ? grid_row(&plan->grid, finished) + plan->shift
                             : grid_row(&plan->grid, finished + plan->shift);

    if (last >= plan->last || plan->last < plan->first)
        return 0;
    return (size_t)(plan->last - (last < plan->first ? plan->first - 1 : last));
}

/* A scaled column is in a unit that has no name here. */
static int name_columns(const struct query *query, usec now,
                        const struct image *image, const struct order *order,
                        struct table *table, struct error *err)
{
    const struct definition *definition = image->definition;
    const size_t unfinished = unfinished_rows(image, &order->plan);

    table->definition = definition_retain(definition);
    table->updated = image->state->sampled ? image->state->last_update : 0;
    for (uint32_t c = 0; c < order->columns; c++) {
        const uint32_t source = order->sources[c];

        table->headings[c].source = source;
        if (image->state->sampled && !definition->has_events &&
            !latest_is_stale(image, source, now))
            table->headings[c].awaited = unfinished;
        if (table_name(table, c, NULL, definition->sources[source].name,
                       query->scale != 0 || query->events.figure == FIGURE_COUNT
                           ? NULL
                           : definition->unit,
                       err) < 0)
            return error_result(err);
    }
    return 0;
}

static int fill_cells(const struct query *query, const struct image *image,
                      const struct plan *plan, struct table *table,
                      struct error *err)
{
    const struct definition *definition = image->definition;

    if (definition->has_events)
        return event_rows_fill(image, plan, query->scale, table, err);
    if (plan->archive < 0 ||
        (!plan->grid.period && plan->shift % plan->grid.step == 0 &&
         plan->grid.step == row_seconds(definition, (uint32_t)plan->archive)))
        copy_rows(image, plan, table);
    else
        blend_rows(image, plan, table);
    return plan->sum ? sums_fill(image, plan, table, err) : 0;
}

int fetch_table(const struct query *query, usec now, const struct image *image,
                struct table *out, struct error *err)
{
    const struct definition *definition = image->definition;
    struct order order;
    const struct plan *plan = &order.plan;

    if (make_order(query, now, definition, image->state->last_update, &order,
                   err) < 0 ||
        table_init(out, plan, order.columns, err) < 0 ||
        name_columns(query, now, image, &order, out, err) < 0 ||
        fill_cells(query, image, plan, out, err) < 0)
        return error_result(err);
    if (plan->archive >= 0 && out->rows > 0)
        out->resolution =
            MAX(out->resolution,
                definition_resolution(definition, (uint32_t)plan->archive,
                                      plan_shown_end(plan, plan->first - 1),
                                      plan_shown_end(plan, plan->last)));

    for (size_t row = 0; query->scale != 0 && row < out->rows; row++)
        multiply_row(out, row, query->scale);
    return 0;
}

static int select_answer(void *context, const struct definition *definition,
                         const struct state *state, struct selection *selection,
                         struct error *err)
{
    const struct render_request *request = context;

    return fetch_select(request->query, request->now, definition, state,
                        selection, err);
}

int fetch_metric(const struct render_request *request, struct table *out,
                 struct error *err)
{
    struct render_request context = *request;
    AUTO(image_freep) struct image *image = NULL;

    if (store_read(request->service->store, request->node, select_answer,
                   &context, &image, err) < 0)
        return error_result(err);
    return fetch_table(request->query, request->now, image, out, err);
}

struct sample_range {
    usec start, end;
};

static int select_sample_range(void *context,
                               const struct definition *definition,
                               const struct state *state,
                               struct selection *selection, struct error *err)
{
    const struct sample_range *range = context;

    (void)definition;
    (void)state;
    (void)err;
    selection->samples_start = range->start;
    selection->samples_end = range->end;
    return 0;
}

int fetch_samples(const struct render_request *request, usec start, usec end,
                  struct image **out, struct error *err)
{
    struct sample_range range = { start, end };

    return store_read(request->service->store, request->node,
                      select_sample_range, &range, out, err);
}
