/* scene.h: a picture as a list of shapes, which SVG, PNG and text each draw in
 * their own way. x grows to the right and y downwards, in pixels; on a terminal
 * these are braille dots, two across a cell and four down. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "store/base/buf.h"

enum {
    CELL_WIDTH = 2,
    CELL_HEIGHT = 4,
};

enum role {
    ROLE_TITLE,
    ROLE_LABEL,
    ROLE_NOTE,
    ROLE_TICK,
    ROLE_DATE,
    ROLE_FRAME, /* the left and the bottom of a plot */
    ROLE_GRID,
    ROLE_ZERO,
    ROLE_FAILURE,
    ROLE_EXPECTED,
    ROLE_RANGE,
    ROLE_SPIKE, /* a part of the range too narrow to be seen as a band */
    ROLE_LINE,
    ROLE_SAMPLE,
};

enum anchor {
    ANCHOR_START,
    ANCHOR_MIDDLE,
    ANCHOR_END,
};

/* A band lies between y and `bottom`; other forms use y alone. */
struct point {
    double x, y, bottom;
    bool starts_run; /* not joined to the point before */
};

struct shape {
    enum role role;
    size_t series; /* which colour and dashes */
    bool is_key;   /* it explains a mark, and is not data */
    bool crowded;  /* among many others, so fainter */
    size_t first_point, point_count;

    /* Text has one point, at the height of its middle. Other forms may have
     * text too, as their name. */
    size_t text; /* an offset into scene->strings; 0 is none */
    enum anchor anchor;
};

/* Zeroed but for `terminal`, it is empty. Failure sticks, as in a buf. */
struct scene {
    bool terminal;
    int width, height;
    size_t title; /* as shape->text */
    struct buf shapes, points, strings;
};

/* Returns the offset of a copy. */
size_t scene_string(struct scene *scene, const char *text);

/* Points go to the latest shape. One that may get none needs an end, which
 * then drops it, and returns how many it has. */
void scene_begin(struct scene *scene, struct shape shape);
size_t scene_end(struct scene *scene);
void scene_point(struct scene *scene, struct point point);
void scene_segment(struct scene *scene, double x0, double y0, double x1,
                   double y1);

struct placement {
    double x, y;
    enum anchor anchor;
    double room; /* wider text loses its middle */
};

/* Adds printable text, and returns its width. */
double scene_text(struct scene *scene, enum role role, const char *text,
                  struct placement place);

/* Exact on a terminal. Otherwise the viewer picks the font, so this is the
 * width in the widest of the usual ones. */
double scene_text_width(const struct scene *scene, enum role role,
                        const char *text);

/* How many bytes of the text to put on a line: at least one character, and by
 * preference up to a slash or a space. */
size_t scene_text_break(const struct scene *scene, enum role role,
                        const char *text, double room);

int scene_check(const struct scene *scene, struct error *err);
void scene_free(struct scene *scene);

static inline size_t scene_shape_count(const struct scene *scene)
{
    return scene->shapes.size / sizeof(struct shape);
}

static inline const struct shape *scene_shape(const struct scene *scene,
                                              size_t index)
{
    return (const struct shape *)scene->shapes.data + index;
}

static inline const struct point *scene_points(const struct scene *scene,
                                               const struct shape *shape)
{
    return (const struct point *)scene->points.data + shape->first_point;
}

/* Where text of that width begins, if it is anchored at x. */
static inline double text_left(const struct shape *shape, double x,
                               double width)
{
    if (shape->anchor == ANCHOR_START)
        return x;
    return x - (shape->anchor == ANCHOR_END ? width : width / 2);
}

/* The three forms of a picture. */
int scene_write_svg(const struct scene *scene, struct buf *out,
                    struct error *err);
int scene_write_png(const struct scene *scene, struct buf *out,
                    struct error *err);
int scene_write_text(const struct scene *scene, struct buf *out,
                     struct error *err);
