/* page.h: index.html, and the files that its script reads. All depend on the
 * reader, and the latter on the clock too. */
#pragma once

#include "fs/render/render.h"

render_fn page_html;
render_fn page_index_js; /* what is beneath a directory, and what is quiet */
render_fn page_graph_js; /* the plot of a metric, and its refusals */
render_fn page_all_js;   /* the plot of all.svg */
