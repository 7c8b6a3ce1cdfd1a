/* A picture is made in three steps: the store's rows become a plot (plot.h),
 * the plot is laid out as a scene (layout.h), and the scene is written. */
#include "fs/graph/graph.h"

#include "fs/graph/layout.h"
#include "fs/query/all.h"
#include "fs/query/members.h"
#include "fs/query/plan.h"
#include "store/base/cleanup.h"
#include "store/base/text.h"

enum {
    MAX_PIXELS = 4096, /* across or down */
    MAX_CELLS = 1000,
};

struct format {
    bool terminal;
    uint32_t width, largest; /* in the units of the `width` option */
    int (*write)(const struct scene *, struct buf *, struct error *);
};

static const struct format svg = { false, 800, MAX_PIXELS, scene_write_svg };
static const struct format png = { false, 800, MAX_PIXELS, scene_write_png };
static const struct format txt = { true, 80, MAX_CELLS, scene_write_text };

struct job {
    const struct render_request *request;
    struct query query; /* for the metric at hand */
    usec newest;        /* the latest last update in a directory */
    struct buf title;
    struct plot plot;
    struct scene scene;
};

static void job_free(struct job *job)
{
    buf_free(&job->title);
    plot_free(&job->plot);
    scene_free(&job->scene);
}

void graph_title(const struct render_request *request, struct buf *out)
{
    AUTO(buf_free) struct buf path = { 0 };
    const char *title = query_text(request->query, request->query->title);

    if (!title) {
        store_path(request->service->store, request->node, &path);
        title = path.size ? buf_string(&path) : "all metrics";
    }
    text_printable(out, title, strlen(title));
}

static int job_start(struct job *job, const struct format *format,
                     struct error *err)
{
    const struct query *query = job->request->query;
    const uint32_t width = query->width ? query->width : format->width;

    if (width > format->largest || query->height > format->largest)
        return error_set(err, EINVAL, "width and height may be at most %u %s",
                         format->largest,
                         format->terminal ? "characters" : "pixels");
    job->query = *query;
    job->scene.terminal = format->terminal;
    job->scene.width = (int)width * (format->terminal ? CELL_WIDTH : 1);
    job->scene.height =
        (int)query->height * (format->terminal ? CELL_HEIGHT : 1);
    job->plot.window.columns =
        format->terminal ? width * CELL_WIDTH : width / 2 + 1;
    job->plot.window.elastic =
        !query->has_start && !query->has_end && !query->shift;
    job->plot.window.zone = query->grid.zone;
    graph_title(job->request, &job->title);
    job->plot.title = buf_string(&job->title);
    return buf_check(&job->title, err);
}

static int job_finish(struct job *job, const struct format *format,
                      struct buf *out, struct error *err)
{
    if (layout_plot(&job->plot, &job->scene, err) < 0)
        return error_result(err);
    return format->write(&job->scene, out, err);
}

static int set_range(struct job *job, usec last_update, struct error *err)
{
    struct window *window = &job->plot.window;

    if (last_update < USEC_EARLIEST) /* there has been no sample yet */
        last_update = job->request->now;
    if (plan_range(job->request->query, last_update, job->request->now,
                   &window->start, &window->end, err) < 0)
        return error_result(err);
    if (window->end - window->start < SECONDS(1))
        window->start = window->end - SECONDS(1);
    return 0;
}

static int add_metric(struct job *job, struct node *node, const char *path,
                      struct error *err)
{
    AUTO(graph_data_free)
    struct graph_data data = { .window = job->plot.window };
    struct render_request own = *job->request;

    own.node = node;
    own.query = &job->query;
    if (graph_data_read(&own, &data, err) < 0)
        return error_result(err);
    return plot_add(&job->plot, &data, path, err);
}

static int draw_metric(const struct render_request *request,
                       const struct format *format, struct buf *out,
                       struct error *err)
{
    AUTO(job_free) struct job job = { .request = request };
    struct node_stat stat;

    store_stat(request->service->store, request->node, &stat);
    if (job_start(&job, format, err) < 0 ||
        set_range(&job, stat.last_update, err) < 0 ||
        add_metric(&job, request->node, NULL, err) < 0)
        return error_result(err);
    return job_finish(&job, format, out, err);
}

int graph_svg(const struct render_request *request, struct buf *out,
              struct error *err)
{
    return draw_metric(request, &svg, out, err);
}

int graph_png(const struct render_request *request, struct buf *out,
              struct error *err)
{
    return draw_metric(request, &png, out, err);
}

int graph_txt(const struct render_request *request, struct buf *out,
              struct error *err)
{
    return draw_metric(request, &txt, out, err);
}

static int note_newest(void *context, const struct walk_entry *entry,
                       const struct definition *definition, struct error *err)
{
    struct job *job = context;

    (void)definition;
    (void)err;
    if (entry->stat.last_update > job->newest)
        job->newest = entry->stat.last_update;
    return 0;
}

/* Keeps, of the sources asked for, those that this metric has. Returns how many
 * traces it would give. */
static uint32_t narrow_sources(struct job *job,
                               const struct definition *definition)
{
    const struct query *asked = job->request->query;

    job->query.source_count = 0;
    for (size_t i = 0; i < asked->source_count; i++) {
        const char *name = query_text(asked, asked->sources[i]);

        if (definition_find_source(definition, name, strlen(name)) >= 0)
            job->query.sources[job->query.source_count++] = asked->sources[i];
    }
    return asked->source_count ? job->query.source_count
                               : definition->source_count;
}

/* One metric's damage, or removal, does not cost the whole picture. */
static int add_entry(void *context, const struct walk_entry *entry,
                     const struct definition *definition, struct error *err)
{
    struct job *job = context;
    const bool is_top = strcmp(entry->path, ".") == 0;
    const uint32_t count = narrow_sources(job, definition);

    if (job->query.has_function &&
        !plan_has_function(definition, job->query.function))
        return 0;
    if (!count || job->plot.count == PLOT_MAX_TRACES) {
        job->plot.omitted += count;
        return 0;
    }
    const int result =
        add_metric(job, entry->node, is_top ? NULL : entry->path, err);

    if (result == -EIO)
        job->plot.unreadable++;
    else if (result < 0 && result != -ENOENT)
        return error_wrap(err, "%s", entry->path);
    return 0;
}

/* For columns that are computed, and so have no extremes and no samples. */
static int add_table(struct job *job, table_fn *make, struct error *err)
{
    AUTO(graph_data_free)
    struct graph_data data = { .window = job->plot.window };
    struct render_request own = *job->request;

    job->query.has_start = job->query.has_end = true;
    job->query.start = data.window.start;
    job->query.end = data.window.end;
    own.query = &job->query;
    if (make(&own, &data.rows, err) < 0)
        return error_result(err);
    return plot_add(&job->plot, &data, NULL, err);
}

int graph_all_svg(const struct render_request *request, struct buf *out,
                  struct error *err)
{
    AUTO(job_free) struct job job = { .request = request };

    if (job_start(&job, &svg, err) < 0 ||
        members_walk(request, note_newest, &job, err) < 0 ||
        set_range(&job, job.newest, err) < 0 ||
        (request->query->combine || request->query->top
             ? add_table(&job, all_table, err)
             : members_walk(request, add_entry, &job, err)) < 0)
        return error_result(err);
    return job_finish(&job, &svg, out, err);
}
