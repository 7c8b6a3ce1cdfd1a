#include "fs/graph/scene.h"

#include "fs/graph/style.h"
#include "store/base/cleanup.h"
#include "store/base/utf8.h"

/* XML cannot hold some of these, and cairo gives up on a picture with any. */
static bool is_noncharacter(uint32_t c)
{
    return (c & 0xfffe) == 0xfffe || (c >= 0xfdd0 && c <= 0xfdef);
}

size_t scene_string(struct scene *scene, const char *text)
{
    if (!scene->strings.size)
        buf_add_char(&scene->strings, '\0');
    const size_t offset = scene->strings.size;

    while (*text) {
        uint32_t c = 0;
        const size_t length = utf8_decode(text, strnlen(text, 4), &c);

        if (!length || is_noncharacter(c))
            buf_add_text(&scene->strings, "\ufffd");
        else
            buf_add(&scene->strings, text, length);
        text += length ? length : 1;
    }
    buf_add_char(&scene->strings, '\0');
    return offset;
}

void scene_begin(struct scene *scene, struct shape shape)
{
    shape.first_point = scene->points.size / sizeof(struct point);
    buf_add(&scene->shapes, &shape, sizeof shape);
}

size_t scene_end(struct scene *scene)
{
    const size_t count = scene_shape_count(scene);
    const size_t points =
        count ? scene_shape(scene, count - 1)->point_count : 0;

    if (count && !points)
        scene->shapes.size -= sizeof(struct shape);
    return points;
}

void scene_point(struct scene *scene, struct point point)
{
    const size_t count = scene_shape_count(scene);

    buf_add(&scene->points, &point, sizeof point);
    if (count)
        ((struct shape *)scene->shapes.data)[count - 1].point_count++;
}

void scene_segment(struct scene *scene, double x0, double y0, double x1,
                   double y1)
{
    scene_point(scene, (struct point){ x0, y0, y0, true });
    scene_point(scene, (struct point){ x1, y1, y1, false });
}

/* wcwidth() would do, but for its need of a locale that may not be there. */
static int cells_of(uint32_t c)
{
    static const struct {
        uint32_t first, last;
        int cells;
    } unusual[] = {
        { 0x0300, 0x036f, 0 },   { 0x0591, 0x05bd, 0 },   { 0x064b, 0x065f, 0 },
        { 0x0e34, 0x0e3a, 0 },   { 0x0e47, 0x0e4e, 0 },   { 0x1100, 0x115f, 2 },
        { 0x200b, 0x200f, 0 },   { 0x20d0, 0x20ff, 0 },   { 0x2e80, 0xa4cf, 2 },
        { 0xac00, 0xd7a3, 2 },   { 0xf900, 0xfaff, 2 },   { 0xfe00, 0xfe0f, 0 },
        { 0xfe30, 0xfe6f, 2 },   { 0xff00, 0xff60, 2 },   { 0xffe0, 0xffe6, 2 },
        { 0x1f300, 0x1faff, 2 }, { 0x20000, 0x3fffd, 2 },
    };

    for (size_t i = 0; i < COUNT_OF(unusual) && c >= unusual[i].first; i++)
        if (c <= unusual[i].last)
            return unusual[i].cells;
    return 1;
}

/* In ems, a little over DejaVu Sans. */
static double ems_of(uint32_t c)
{
    if (c >= 0x80)
        return cells_of(c) == 0 ? 0 : (c >= 0x2026 ? 1.05 : 0.72);
    if (strchr(" .,:;'|/\\Iijl", (int)c))
        return 0.33;
    if (strchr("()[]-!frt", (int)c))
        return 0.41;
    if (strchr("@%#&<>=+^~MWmw", (int)c))
        return 0.98;
    return c >= 'A' && c <= 'Z' ? 0.75 : 0.64;
}

static double em_of(enum role role)
{
    const struct style style = style_of(&(struct shape){ .role = role });

    return style.size * (style.bold ? 1.13 : 1);
}

/* Steps over one character, and returns its width. */
static double advance(const struct scene *scene, double em, const char **text)
{
    uint32_t c = '?';
    const size_t length = utf8_decode(*text, strnlen(*text, 4), &c);

    *text += length ? length : 1;
    if (scene->terminal)
        return CELL_WIDTH * cells_of(c);
    return ems_of(c) * em;
}

double scene_text_width(const struct scene *scene, enum role role,
                        const char *text)
{
    const double em = em_of(role);
    double width = 0;

    while (*text)
        width += advance(scene, em, &text);
    return width;
}

size_t scene_text_break(const struct scene *scene, enum role role,
                        const char *text, double room)
{
    const double em = em_of(role);
    const char *end = text, *joint = NULL;
    double width = 0;

    for (const char *next = text; *next; end = next) {
        width += advance(scene, em, &next);
        if (width > room && end > text)
            return (size_t)((joint ? joint : end) - text);
        if (strchr("/ ", *end) && width > room / 2)
            joint = next;
    }
    return (size_t)(end - text);
}

/* Paths and sources differ most at their ends, so the middle goes. */
static void shorten(const struct scene *scene, enum role role, const char *text,
                    double room, struct buf *out)
{
    const double em = em_of(role);
    double rest = scene_text_width(scene, role, text);
    double head = 0;

    room -= scene_text_width(scene, role, "…");
    for (const char *next = text; *text; text = next) {
        const double width = advance(scene, em, &next);

        if (head + width > room * 0.4)
            break;
        head += width;
        buf_add(out, text, (size_t)(next - text));
    }
    buf_add_text(out, "…");
    for (rest -= head; *text && head + rest > room;)
        rest -= advance(scene, em, &text);
    buf_add_text(out, text);
}

double scene_text(struct scene *scene, enum role role, const char *text,
                  struct placement place)
{
    AUTO(buf_free) struct buf shorter = { 0 };

    if (scene_text_width(scene, role, text) > place.room) {
        shorten(scene, role, text, place.room, &shorter);
        text = buf_string(&shorter);
    }
    const double width = scene_text_width(scene, role, text);

    if (shorter.failure)
        scene->strings.failure = shorter.failure;
    if (!*text || width > place.room)
        return 0;
    scene_begin(scene, (struct shape){ .role = role,
                                       .text = scene_string(scene, text),
                                       .anchor = place.anchor });
    scene_point(scene, (struct point){ place.x, place.y, place.y, true });
    return width;
}

int scene_check(const struct scene *scene, struct error *err)
{
    if (buf_check(&scene->shapes, err) < 0 ||
        buf_check(&scene->points, err) < 0)
        return error_result(err);
    return buf_check(&scene->strings, err);
}

void scene_free(struct scene *scene)
{
    buf_free(&scene->shapes);
    buf_free(&scene->points);
    buf_free(&scene->strings);
}
