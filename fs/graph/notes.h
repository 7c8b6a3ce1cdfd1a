/* notes.h: the top and the last line of a picture. Each leaves out what does
 * not fit its box. */
#pragma once

#include "fs/graph/panel.h"
#include "fs/graph/plot.h"

/* A long title goes on over the lines that it would like, if the box has them.
 */
int notes_header_lines(const struct scene *scene, const struct spacing *spacing,
                       const struct plot *plot, double width);
void notes_header(struct scene *scene, const struct spacing *spacing,
                  const struct plot *plot, struct box box);

/* `marks` are the roles in use, as bits; `omitted` counts sources not drawn. */
void notes_footer(struct scene *scene, const struct spacing *spacing,
                  const struct plot *plot, struct box box, unsigned marks,
                  size_t omitted);
