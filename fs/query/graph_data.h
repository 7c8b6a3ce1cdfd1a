/* graph_data.h: all that a metric has to show for a query, from one reading. */
#pragma once

#include "fs/query/fetch.h"

/* The time that a picture covers, and how many columns it has room for. */
struct window {
    usec start, end;
    uint32_t columns;
    bool elastic; /* no range was asked for: it may skip an empty beginning */
};

/* A table that the metric lacks has no rows. All have the same columns. */
struct graph_data {
    const struct image *image;
    bool with_samples; /* false if they are not comparable with the rows */
    struct table rows, minima, maxima;
    struct table predictions, deviations, failures;
    double below, above; /* the deviations that are still as expected */
};

/* Chooses what graph_data_gather() will want; for use in a store_select_fn. The
 * range is the window's, and the rest comes from the query. */
int graph_data_select(const struct query *query, const struct window *window,
                      const struct definition *definition,
                      const struct state *state, struct selection *selection,
                      struct error *err);

/* Moves the start of an elastic window up to what is first known, if that is
 * in its later half. *out is zeroed, and is to be freed whatever the result. */
int graph_data_gather(const struct query *query, struct window *window,
                      const struct image *image, struct graph_data *out,
                      struct error *err);

void graph_data_free(struct graph_data *data);
