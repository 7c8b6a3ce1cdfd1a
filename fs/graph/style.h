/* style.h: how each role looks, the same in SVG and PNG. */
#pragma once

#include "fs/graph/scene.h"

enum form {
    FORM_TEXT,
    FORM_STROKE,
    FORM_BAND,
    FORM_DOTS,
};

enum ink {
    INK_PAPER,
    INK_TEXT,
    INK_MUTED,
    INK_GRID,
    INK_AXIS,
    INK_ALARM,
    INK_SERIES, /* the first of SERIES_COLOURS */
    SERIES_COLOURS = 7,
    INK_COUNT = INK_SERIES + SERIES_COLOURS,
};

struct colour {
    const char *name;
    uint32_t light, dark; /* 0xRRGGBB, on each kind of page */
};

struct style {
    const char *name;
    enum form form;
    enum ink ink;
    double size; /* of the font, the pen or the dot */
    double opacity;
    bool bold;
    const double *dashes; /* on and off, or NULL */
};

struct colour style_colour(enum ink ink);
struct style style_of(const struct shape *shape);

/* Of text whose middle is at y. */
static inline double style_baseline(const struct style *style, double y)
{
    return y + 0.35 * style->size;
}
