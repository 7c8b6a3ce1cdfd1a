#include "fs/graph/trace.h"

#include "store/base/cleanup.h"

static int64_t ceil_div(int64_t n, int64_t d)
{
    return -floor_div(-n, d);
}

/* The first row of the table that ends after `time`, or table->rows. */
static size_t row_after(const struct table *table, int64_t time)
{
    if (!table->rows || time < table->first)
        return 0;
    const int64_t row = (time - table->first) / table->step + 1;

    return row < (int64_t)table->rows ? (size_t)row : table->rows;
}

/* Rows from, and up to but without, `to`. */
struct rows {
    size_t from, to;
};

static struct rows rows_in(const struct table *table, const struct trace *trace,
                           size_t index)
{
    const int64_t end = trace->first + (int64_t)index * trace->width;

    return (struct rows){ row_after(table, end - trace->width),
                          row_after(table, end) };
}

struct summary {
    struct interval range;
    double mean, last;
};

/* The mean is of the finite cells, if there are any. */
static struct summary summarize(const struct table *table, uint32_t column,
                                struct rows rows)
{
    struct summary summary = { INTERVAL_EMPTY, NAN, NAN };
    const double count = (double)(rows.to - rows.from);
    const double share = 1 / fmax(count, 1); /* so the sum cannot overflow */
    double sum = 0, finite = 0;

    for (size_t row = rows.from; row < rows.to; row++) {
        const double value = *table_cell(table, row, column);

        if (isnan(value))
            continue;
        interval_take(&summary.range, value);
        summary.last = value;
        if (isfinite(value)) {
            sum += value * share;
            finite++;
        }
    }
    summary.mean = finite > 0 ? sum * (count / finite) : summary.last;
    /* Rounding must not lift the mean of equal cells off them. */
    summary.mean =
        fmin(fmax(summary.mean, summary.range.low), summary.range.high);
    return summary;
}

/* Wider rows would spread a peak over times that it does not belong to. */
static void take_extremes(struct trace *trace, size_t index,
                          const struct table *table, uint32_t column)
{
    const struct rows rows = rows_in(table, trace, index);

    if (table->step > trace->width)
        return;
    for (size_t row = rows.from; row < rows.to; row++)
        interval_take(&trace->columns[index].range,
                      *table_cell(table, row, column));
}

static void take_rows(struct trace *trace, size_t index,
                      const struct graph_data *data, uint32_t column)
{
    struct column *out = &trace->columns[index];
    const struct summary summary =
        summarize(&data->rows, column, rows_in(&data->rows, trace, index));

    *out =
        (struct column){ summary.mean, summary.range, INTERVAL_EMPTY, false };
    if (isnan(summary.mean))
        return;
    if (data->rows.function == FUNCTION_MIN)
        out->value = summary.range.low;
    if (data->rows.function == FUNCTION_MAX)
        out->value = summary.range.high;
    take_extremes(trace, index, &data->minima, column);
    take_extremes(trace, index, &data->maxima, column);
    trace->max = fmax(trace->max, out->range.high);
}

static void take_forecast(struct trace *trace, size_t index,
                          const struct graph_data *data, uint32_t column)
{
    const struct table *predictions = &data->predictions;
    const struct table *deviations = &data->deviations;
    struct column *out = &trace->columns[index];
    struct rows rows = rows_in(predictions, trace, index);

    for (size_t row = rows.from; row < rows.to; row++) {
        const int64_t time =
            predictions->first + (int64_t)row * predictions->step;
        const size_t twin = row_after(deviations, time - 1);

        if (twin == deviations->rows || time < deviations->first)
            continue;
        const double predicted = *table_cell(predictions, row, column);
        const double deviation = *table_cell(deviations, twin, column);

        interval_take(&out->expected, predicted - data->below * deviation);
        interval_take(&out->expected, predicted + data->above * deviation);
    }
    rows = rows_in(&data->failures, trace, index);
    for (size_t row = rows.from; row < rows.to; row++)
        out->failed |= *table_cell(&data->failures, row, column) > 0;
}

/* Columns end on multiples of their width, so that a line keeps its shape from
 * one rendering to the next. */
static void cut_columns(struct trace *trace, const struct table *table,
                        const struct window *window)
{
    const int64_t start = usec_seconds(window->start);
    const int64_t span = usec_seconds(window->end) - start + 1;

    trace->width = table->step * ceil_div(span, table->step * window->columns);
    trace->first = (floor_div(start, trace->width) + 1) * trace->width;
    trace->until = table->first + ((int64_t)table->rows - 1) * table->step;
    if (table->rows && trace->until > start)
        trace->count =
            (size_t)ceil_div(trace->until - trace->first, trace->width) + 1;
}

int trace_fill(struct trace *trace, const struct graph_data *data,
               uint32_t column, struct error *err)
{
    const struct window *window = &data->window;
    const struct table *table = &data->rows;
    const struct rows all = { row_after(table, usec_seconds(window->start)),
                              table->rows };
    const struct summary summary = summarize(table, column, all);

    trace->last = summary.last;
    trace->average = summary.mean;
    trace->max = NAN;
    cut_columns(trace, table, window);
    trace->columns = calloc(trace->count + 1, sizeof *trace->columns);
    if (!trace->columns)
        return error_no_memory(err);
    for (size_t i = 0; i < trace->count; i++) {
        take_rows(trace, i, data, column);
        take_forecast(trace, i, data, column);
    }
    return 0;
}

static void take_finite(struct interval *extent, double value)
{
    if (isfinite(value))
        interval_take(extent, value);
}

void trace_extent(const struct trace *trace, struct interval *extent)
{
    for (size_t i = 0; i < trace->count; i++) {
        const struct column *column = &trace->columns[i];

        take_finite(extent, column->value);
        take_finite(extent, column->range.low);
        take_finite(extent, column->range.high);
        take_finite(extent, column->expected.low);
        take_finite(extent, column->expected.high);
    }
    for (size_t i = 0; i < trace->dot_count; i++)
        take_finite(extent, trace->dots[i].value);
}

void trace_free(struct trace *trace)
{
    free(trace->name);
    free(trace->unit);
    free(trace->columns);
    free(trace->dots);
}
