/* png_absent.c: stands for png.c in a build without cairo. */
#include "fs/graph/graph.h"
#include "fs/graph/scene.h"

int scene_write_png(const struct scene *scene, struct buf *out,
                    struct error *err)
{
    (void)scene;
    (void)out;
    return error_set(err, ENOTSUP,
                     "this rrdfs was built without cairo and cannot draw PNG: "
                     "read graph.svg, or build it with -Dpng=enabled");
}

void graph_release_fonts(void)
{
}
