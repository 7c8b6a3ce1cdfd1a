/* notes.h: the first and the last line of a picture. Each takes the top line of
 * `box`, and leaves out what does not fit. */
#pragma once

#include "fs/graph/panel.h"
#include "fs/graph/plot.h"

void notes_header(struct scene *scene, const struct spacing *spacing,
                  const struct plot *plot, struct box box);

/* `marks` are the roles in use, as bits; `omitted` counts sources not drawn. */
void notes_footer(struct scene *scene, const struct spacing *spacing,
                  const struct plot *plot, struct box box, unsigned marks,
                  size_t omitted);
