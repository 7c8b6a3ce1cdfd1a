/* panel.h: traces that share a pair of axes, and their legend. */
#pragma once

#include "fs/graph/scene.h"
#include "fs/graph/trace.h"
#include "fs/graph/value_axis.h"

struct box {
    double left, top, right, bottom;
};

/* The distances that differ between pixels and a terminal. */
struct spacing {
    double margin;     /* around the picture */
    double gap;        /* between neighbours on a line */
    double line;       /* the height of a line of text */
    double above, air; /* before a caption, and between it and its plot */
    double times;  /* from the bottom of a plot to the end of its time labels */
    double swatch; /* the width of a key */
    double grain;  /* ticks of value lie a multiple of it apart */
    double tick;   /* and at least this far */
    double label;  /* the room for a label of time */
    double lone_plot, stacked_plot, least_plot; /* heights */
};

struct panel {
    const struct trace *traces;
    size_t count;
    struct window window;
    struct box box; /* of the plot itself */
    struct value_axis scale;
    double pitch; /* between ticks of value */
    bool empty;
};

double panel_x(const struct panel *panel, usec time);

/* The data itself. Returns the roles that it used, as bits. */
unsigned panel_draw_marks(struct scene *scene, const struct panel *panel);

/* A sample of a mark, which starts at x. */
void legend_key(struct scene *scene, const struct spacing *spacing,
                struct shape mark, double x, double y);

/* The line above a plot: the unit, and the whole legend of a lone trace. */
void legend_caption(struct scene *scene, const struct spacing *spacing,
                    const struct panel *panel, struct box box);

/* The table beneath a plot of several traces: how many lines it would like,
 * and as much of it as fits the box. */
int legend_lines(const struct scene *scene, const struct spacing *spacing,
                 const struct panel *panel, double width);
void legend_table(struct scene *scene, const struct spacing *spacing,
                  const struct panel *panel, struct box box);
