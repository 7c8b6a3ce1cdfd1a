/* summary.json: figures over the very rows that data.csv has for the query. */
#include <ctype.h>
#include <math.h>
#include <stddef.h>

#include "fs/query/fetch.h"
#include "fs/render/data.h"
#include "fs/render/render.h"
#include "store/base/calendar.h"
#include "store/base/cleanup.h"
#include "store/base/decimal.h"
#include "store/base/escape.h"

struct summary {
    double min, max, average, p95, total, unknown;
};

/* What sorting would put at x[rank], by Hoare's selection. The pivots are
 * scattered, because a metric's values often rise and fall in order. */
static double select_rank(double *x, ptrdiff_t count, ptrdiff_t rank)
{
    ptrdiff_t low = 0, high = count - 1;
    uint64_t dice = 0;

    while (low < high) {
        dice = dice * UINT64_C(6364136223846793005) + 1;
        const double pivot =
            x[low + (ptrdiff_t)((dice >> 32) % (uint64_t)(high - low + 1))];
        ptrdiff_t up = low, down = high;

        while (up <= down) {
            while (x[up] < pivot)
                up++;
            while (x[down] > pivot)
                down--;
            if (up <= down) {
                const double moved = x[up];

                x[up++] = x[down];
                x[down--] = moved;
            }
        }
        if (down < rank)
            low = up;
        if (rank < up)
            high = down;
    }
    return x[rank];
}

/* `weight` turns a cell into its share of the total. `known` is scratch, with
 * room for the column. */
static struct summary summarize(const struct table *table, uint32_t column,
                                double weight, double *known)
{
    struct summary s = { NAN, NAN, NAN, NAN, NAN, 1 };
    double sum = 0;
    double lost = 0; /* to rounding, so that the average of 0.1s is 0.1 */
    size_t count = 0;

    for (size_t row = 0; row < table->rows; row++) {
        const double x = table->cells[row * table->columns + column];
        const double next = sum + x;

        if (isnan(x))
            continue;
        if (count == 0 || x < s.min)
            s.min = x;
        if (count == 0 || x > s.max)
            s.max = x;
        if (isfinite(next))
            lost += fabs(sum) >= fabs(x) ? sum - next + x : x - next + sum;
        sum = next;
        known[count++] = x;
    }
    if (count == 0)
        return s;
    s.average = s.min == s.max ? s.min : (sum + lost) / (double)count;
    s.total = (sum + lost) * weight;
    s.unknown = (double)(table->rows - count) / (double)table->rows;
    s.p95 = select_rank(known, (ptrdiff_t)count,
                        (ptrdiff_t)(count - count / 20 - 1));
    return s;
}

static void add_figure(struct buf *out, const char *name, double x,
                       const char *after)
{
    char text[DECIMAL_MAX + 1];

    *data_json_number(text, x) = '\0';
    buf_printf(out, "\"%s\":%s%s", name, text, after);
}

static void add_source(struct buf *out, const char *name, struct summary s)
{
    buf_add_char(out, '"');
    escape_json(out, name);
    buf_add_text(out, "\":{");
    add_figure(out, "min", s.min, ",");
    add_figure(out, "max", s.max, ",");
    add_figure(out, "average", s.average, ",");
    add_figure(out, "p95", s.p95, ",");
    add_figure(out, "total", s.total, ",");
    add_figure(out, "unknown", s.unknown, "}");
}

static void add_time(struct buf *out, const char *name, int64_t time, bool iso)
{
    struct calendar calendar = { 0 };
    char text[CALENDAR_MAX + 1];

    if (iso) {
        *calendar_iso(&calendar, text, SECONDS(time)) = '\0';
        buf_printf(out, "\"%s\":\"%s\",", name, text);
    } else {
        buf_printf(out, "\"%s\":%lld,", name, (long long)time);
    }
}

static void add_head(struct buf *out, const struct query *query,
                     const struct table *table, const char *unit)
{
    const int64_t start = table->first - table->step;

    buf_add_char(out, '{');
    add_time(out, "start", start, query->iso_time);
    add_time(out, "end", start + (int64_t)table->rows * table->step,
             query->iso_time);
    buf_printf(out, "\"step\":%lld,\"cf\":\"", (long long)table->step);
    for (const char *c = query->sum ? "sum" : function_name(table->function);
         *c; c++)
        buf_add_char(out, (char)tolower(*c));
    buf_add_text(out, "\",\"unit\":");
    if (unit) {
        buf_add_char(out, '"');
        escape_json(out, unit);
    }
    buf_add_text(out, unit ? "\"" : "null");
}

static int add_summary(const struct query *query, const struct table *table,
                       struct buf *out, struct error *err)
{
    const double weight = query->sum ? 1 : (double)table->step;
    AUTO_FREE double *scratch = malloc((table->rows + 1) * sizeof *scratch);
    if (!scratch)
        return error_no_memory(err);
    add_head(out, query, table, table->definition->unit);
    buf_add_text(out, ",\"sources\":{");
    for (uint32_t c = 0; c < table->columns; c++) {
        buf_add_text(out, c ? ",\n" : "\n");
        add_source(out, table->headings[c].name,
                   summarize(table, c, weight, scratch));
    }
    buf_add_text(out, "}}\n");
    return buf_check(out, err);
}

int render_summary(const struct render_request *request, struct buf *out,
                   struct error *err)
{
    AUTO(table_free) struct table table = { 0 };

    if (fetch_metric(request, &table, err) < 0)
        return error_result(err);
    return add_summary(request->query, &table, out, err);
}
