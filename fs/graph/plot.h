/* plot.h: what a picture shows, before it has a size or a form. */
#pragma once

#include "fs/graph/trace.h"

enum {
    PLOT_MAX_TRACES = 63 /* each look of a line three times */
};

struct plot {
    const char *title; /* printable; the caller's */
    struct window window;
    usec first_shown; /* where an elastic window may start; 0 with no traces */
    usec updated;     /* the latest last update; 0 before any sample */

    const char *function; /* "averages"; NULL if the traces differ in it */
    double percent;       /* of "percentiles"; the query gives all the same */
    int64_t step;         /* seconds; 0 likewise */
    int64_t resolution;   /* the widest rows that anything was spread from */
    enum period period;
    bool of_percentiles; /* a band is from GRAPH_BAND_LOW to GRAPH_BAND_HIGH */
    bool widens;         /* a column is itself a wider row of that function */

    size_t omitted, unreadable; /* sources and metrics that have no trace */
    size_t count;
    struct trace traces[PLOT_MAX_TRACES]; /* those of one unit lie together */
};

/* Fills a plot that is zeroed but for its title, and is to be freed after a
 * failure too. A trace gets at most about that many columns. */
typedef int plot_read_fn(const struct render_request *request, uint32_t columns,
                         struct plot *plot, struct error *err);

plot_read_fn plot_read_metric;
plot_read_fn plot_read_all; /* the members of a directory */

/* Adds a trace for each column of data that was read for plot->window. In a
 * picture of many metrics, the traces' names begin with `path`; otherwise that
 * is NULL. */
int plot_add(struct plot *plot, const struct graph_data *data, const char *path,
             struct error *err);

/* Adds what a point of a line is, such as "30m averages"; but nothing if the
 * traces differ in that. */
void plot_describe_lines(const struct plot *plot, struct buf *out);

/* The range to draw, once all traces are in. */
struct window plot_window(const struct plot *plot);

/* Fits AUTO(). */
void plot_free(struct plot *plot);
