#include "fs/graph/notes.h"

#include <assert.h>

#include "fs/graph/time_axis.h"
#include "store/base/calendar.h"
#include "store/base/cleanup.h"

/* A line that is filled from both ends. */
struct line {
    struct scene *scene;
    const struct spacing *spacing;
    double left, right, y;
    struct buf text; /* of the next note */
};

static struct line line_in(struct scene *scene, const struct spacing *spacing,
                           struct box box)
{
    return (struct line){ .scene = scene,
                          .spacing = spacing,
                          .left = box.left,
                          .right = box.right,
                          .y = box.top + spacing->line / 2 };
}

static void line_free(struct line *line)
{
    buf_free(&line->text);
}

/* Puts line->text at the right end, if that leaves `keep` free. */
static void put_note(struct line *line, double keep)
{
    const char *text = buf_string(&line->text);
    const double width = scene_text_width(line->scene, ROLE_NOTE, text);

    if (line->text.failure)
        line->scene->strings.failure = line->text.failure;
    if (line->left + keep + width <= line->right) {
        scene_text(
            line->scene, ROLE_NOTE, text,
            (struct placement){ line->right, line->y, ANCHOR_END, INFINITY });
        line->right -= width + 2 * line->spacing->gap;
    }
    buf_clear(&line->text);
}

static void put_key(struct line *line, enum role role, const char *meaning)
{
    const struct spacing *spacing = line->spacing;
    const double x = line->left + spacing->swatch + spacing->gap;
    const double end = x + scene_text_width(line->scene, ROLE_NOTE, meaning);

    if (end > line->right)
        return;
    legend_key(line->scene, spacing, (struct shape){ .role = role }, line->left,
               line->y);
    scene_text(line->scene, ROLE_NOTE, meaning,
               (struct placement){ x, line->y, ANCHOR_START, INFINITY });
    line->left = end + 2 * spacing->gap;
}

static void add_range(struct buf *out, const struct plot *plot)
{
    const struct window window = plot_window(plot);

    time_axis_format_range(out, window.zone, usec_seconds(window.start),
                           usec_seconds(window.end));
}

int notes_header_lines(const struct scene *scene, const struct spacing *spacing,
                       const struct plot *plot, double width)
{
    AUTO(buf_free) struct buf text = { 0 };
    const char *last = plot->title;
    int lines = 1;

    for (size_t n; last[n = scene_text_break(scene, ROLE_TITLE, last, width)];
         last += n)
        lines++;
    add_range(&text, plot);
    const double range = scene_text_width(scene, ROLE_NOTE, buf_string(&text));
    const double title = scene_text_width(scene, ROLE_TITLE, last);

    /* Where the height is free, the range may have a line of its own. */
    return lines + (!scene->height && range <= width - 2 * spacing->gap &&
                    title + 2 * spacing->gap + range > width);
}

void notes_header(struct scene *scene, const struct spacing *spacing,
                  const struct plot *plot, struct box box)
{
    AUTO(line_free) struct line line = line_in(scene, spacing, box);
    const double width = box.right - box.left;
    const char *rest = plot->title;

    while (line.y + spacing->line < box.bottom) {
        const size_t length = scene_text_break(scene, ROLE_TITLE, rest, width);

        buf_add(&line.text, rest, length);
        scene_text(
            scene, ROLE_TITLE, buf_string(&line.text),
            (struct placement){ line.left, line.y, ANCHOR_START, width });
        buf_clear(&line.text);
        rest += length;
        line.y += spacing->line;
    }
    add_range(&line.text, plot);
    put_note(&line,
             scene_text_width(scene, ROLE_TITLE, rest) + 2 * spacing->gap);
    scene_text(scene, ROLE_TITLE, rest,
               (struct placement){ line.left, line.y, ANCHOR_START,
                                   line.right - line.left });
}

static void add_updated(struct buf *out, const struct plot *plot)
{
    const usec updated = plot->updated;
    struct calendar calendar = { .in = plot->window.zone };
    char text[CALENDAR_MAX + 1];

    *calendar_local(&calendar, text, usec_seconds(updated)) = '\0';
    if (updated)
        buf_printf(out, "updated %s", text);
    else
        buf_add_text(out, "no samples yet");
}

/* In order of importance. */
void notes_footer(struct scene *scene, const struct spacing *spacing,
                  const struct plot *plot, struct box box, unsigned marks,
                  size_t omitted)
{
    static_assert(GRAPH_BAND_LOW == 5 && GRAPH_BAND_HIGH == 95, "the key");
    const struct {
        enum role role;
        const char *meaning;
    } keys[] = {
        { ROLE_EXPECTED, "expected" },
        { ROLE_FAILURE, "failure" },
        { ROLE_RANGE, plot->of_percentiles ? "p5–p95" : "min–max" },
        { ROLE_SAMPLE, "sample" },
    };
    AUTO(line_free) struct line line = line_in(scene, spacing, box);

    if (omitted) {
        buf_printf(&line.text, "%zu more not shown", omitted);
        put_note(&line, 0);
    }
    if (plot->unreadable) {
        buf_printf(&line.text, "%zu could not be read", plot->unreadable);
        put_note(&line, 0);
    }
    add_updated(&line.text, plot);
    put_note(&line, 0);
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (marks & 1U << keys[i].role)
            put_key(&line, keys[i].role, keys[i].meaning);
    plot_describe_lines(plot, &line.text);
    if (line.text.size && marks & 1U << ROLE_LINE)
        put_note(&line, 0);
}
