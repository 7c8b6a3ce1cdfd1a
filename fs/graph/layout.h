/* layout.h: from a plot to a scene. */
#pragma once

#include "fs/graph/plot.h"
#include "fs/graph/scene.h"

/* Fills a scene of which `terminal` and `width` are set. With a `height` of 0
 * it becomes as tall as it needs to be; otherwise what does not fit is left
 * out, down to the bare line. */
int layout_plot(const struct plot *plot, struct scene *scene,
                struct error *err);
