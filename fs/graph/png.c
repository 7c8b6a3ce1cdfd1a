/* png.c: a scene as PNG, drawn by cairo.
 *
 * Each picture has a surface and a context of its own; cairo and fontconfig
 * lock the caches of fonts that they share between threads. Cairo's own PNG
 * writer takes several times as long as the drawing, so the file is put
 * together here. */
#include <cairo-ft.h>
#include <cairo.h>
#include <libdeflate.h>
#include <math.h>
#include <sys/param.h>

#include "fs/graph/graph.h"
#include "fs/graph/style.h"
#include "store/base/cleanup.h"
#include "store/base/utf8.h"

enum {
    HEADROOM = 64, /* bytes before the pixels; see pack_rows() */
    FASTEST = 1,   /* of libdeflate's levels */
};

static void set_ink(cairo_t *cairo, enum ink ink, double opacity)
{
    const uint32_t rgb = style_colour(ink).light;

    cairo_set_source_rgba(cairo, (rgb >> 16) / 255.0, (rgb >> 8 & 255) / 255.0,
                          (rgb & 255) / 255.0, opacity);
}

static bool font_covers(cairo_t *cairo, const char *text)
{
    cairo_glyph_t *glyphs = NULL;
    int count = 0;
    bool covers = true;

    cairo_scaled_font_text_to_glyphs(cairo_get_scaled_font(cairo), 0, 0, text,
                                     -1, &glyphs, &count, NULL, NULL, NULL);
    for (int i = 0; i < count; i++)
        covers &= glyphs[i].index != 0;
    cairo_glyph_free(glyphs);
    return covers;
}

/* Changes to whichever installed font has the most of the text's characters. */
static void choose_font_for(cairo_t *cairo, const char *text)
{
    FcPattern *pattern = FcNameParse((const FcChar8 *)"sans-serif");
    FcCharSet *characters = FcCharSetCreate();
    uint32_t c = 0;

    for (size_t length = 1; characters && length && *text; text += length) {
        length = utf8_decode(text, strnlen(text, 4), &c);
        FcCharSetAddChar(characters, c);
    }
    if (pattern && characters &&
        FcPatternAddCharSet(pattern, FC_CHARSET, characters)) {
        cairo_font_face_t *face =
            cairo_ft_font_face_create_for_pattern(pattern);

        cairo_set_font_face(cairo, face);
        cairo_font_face_destroy(face);
    }
    if (characters)
        FcCharSetDestroy(characters);
    if (pattern)
        FcPatternDestroy(pattern);
}

static void draw_text(cairo_t *cairo, const struct scene *scene,
                      const struct shape *shape, const struct style *style)
{
    const char *text = scene->strings.data + shape->text;
    const struct point *at = scene_points(scene, shape);
    cairo_text_extents_t extents;

    cairo_select_font_face(cairo, "sans-serif", CAIRO_FONT_SLANT_NORMAL,
                           style->bold ? CAIRO_FONT_WEIGHT_BOLD
                                       : CAIRO_FONT_WEIGHT_NORMAL);
    cairo_set_font_size(cairo, style->size);
    if (!font_covers(cairo, text))
        choose_font_for(cairo, text);
    cairo_text_extents(cairo, text, &extents);
    cairo_move_to(cairo, round(text_left(shape, at->x, extents.x_advance)),
                  round(style_baseline(style, at->y)));
    cairo_show_text(cairo, text);
    cairo_new_path(cairo);
}

static void draw_strokes(cairo_t *cairo, const struct scene *scene,
                         const struct shape *shape, const struct style *style)
{
    const struct point *points = scene_points(scene, shape);
    const bool round_ends = style->form == FORM_DOTS || style->dashes;

    for (size_t i = 0; i < shape->point_count; i++) {
        if (points[i].starts_run)
            cairo_move_to(cairo, points[i].x, points[i].y);
        if (!points[i].starts_run || style->form == FORM_DOTS)
            cairo_line_to(cairo, points[i].x, points[i].y);
    }
    cairo_set_line_width(cairo, style->size);
    cairo_set_line_cap(cairo,
                       round_ends ? CAIRO_LINE_CAP_ROUND : CAIRO_LINE_CAP_BUTT);
    cairo_set_dash(cairo, style->dashes, style->dashes ? 2 : 0, 0);
    cairo_stroke(cairo);
}

/* `weight` is the share of `rgb`, in 256ths. Red and blue go at one stroke. */
static uint32_t blend(uint32_t pixel, uint32_t rgb, uint32_t weight)
{
    const uint32_t outer =
        (pixel & 0xff00ff) * (256 - weight) + (rgb & 0xff00ff) * weight;
    const uint32_t green =
        (pixel & 0xff00) * (256 - weight) + (rgb & 0xff00) * weight;

    return (outer >> 8 & 0xff00ff) | (green >> 8 & 0xff00);
}

static void tint_column(cairo_surface_t *surface, int x, struct point span,
                        const struct style *style)
{
    const uint32_t rgb = style_colour(style->ink).light;
    const uint32_t weight = (uint32_t)(style->opacity * 256);
    const size_t stride =
        (size_t)cairo_image_surface_get_stride(surface) / sizeof rgb;
    const long end =
        MIN(lround(span.bottom), cairo_image_surface_get_height(surface));
    uint32_t *pixels = (uint32_t *)cairo_image_surface_get_data(surface);

    if (!pixels || x < 0 || x >= cairo_image_surface_get_width(surface))
        return;
    for (long y = MAX(lround(span.y), 0); y < end; y++) {
        uint32_t *pixel = &pixels[(size_t)y * stride + (size_t)x];

        *pixel = blend(*pixel, rgb, weight);
    }
}

/* A band is one span in each column of pixels. Cairo would take it for a
 * polygon of a thousand long edges, and spend most of its time on that. */
static void draw_band(cairo_surface_t *surface, const struct scene *scene,
                      const struct shape *shape, const struct style *style)
{
    const struct point *points = scene_points(scene, shape);

    cairo_surface_flush(surface);
    for (size_t i = 1; i < shape->point_count; i++) {
        const struct point from = points[i - 1], to = points[i];

        for (int x = (int)ceil(from.x - 0.5); !to.starts_run && x + 0.5 < to.x;
             x++) {
            const double share = (x + 0.5 - from.x) / (to.x - from.x);
            const struct point span = {
                .y = from.y + (to.y - from.y) * share,
                .bottom = from.bottom + (to.bottom - from.bottom) * share
            };

            tint_column(surface, x, span, style);
        }
    }
    cairo_surface_mark_dirty(surface);
}

static cairo_status_t draw_scene(cairo_surface_t *surface,
                                 const struct scene *scene)
{
    cairo_t *cairo = cairo_create(surface);
    cairo_font_options_t *options = cairo_font_options_create();

    /* A file has no say in which screen shows it, so no coloured fringes. */
    cairo_font_options_set_antialias(options, CAIRO_ANTIALIAS_GRAY);
    cairo_font_options_set_hint_style(options, CAIRO_HINT_STYLE_SLIGHT);
    cairo_set_font_options(cairo, options);
    cairo_font_options_destroy(options);
    cairo_set_antialias(cairo, CAIRO_ANTIALIAS_FAST);
    cairo_set_line_join(cairo, CAIRO_LINE_JOIN_BEVEL);
    set_ink(cairo, INK_PAPER, 1);
    cairo_paint(cairo);
    for (size_t i = 0; i < scene_shape_count(scene); i++) {
        const struct shape *shape = scene_shape(scene, i);
        const struct style style = style_of(shape);

        set_ink(cairo, style.ink, style.opacity);
        if (style.form == FORM_TEXT)
            draw_text(cairo, scene, shape, &style);
        else if (style.form == FORM_BAND)
            draw_band(surface, scene, shape, &style);
        else
            draw_strokes(cairo, scene, shape, &style);
    }
    const cairo_status_t status = cairo_status(cairo);

    cairo_destroy(cairo);
    cairo_surface_flush(surface);
    return status;
}

/* Turns cairo's pixels into PNG's rows: a byte that says "no filter", then red,
 * green and blue for each pixel. They are shorter and begin HEADROOM earlier,
 * so they never overtake what is still to be read. Returns their size. */
static size_t pack_rows(uint8_t *memory, size_t width, size_t height)
{
    const uint8_t *from = memory + HEADROOM;
    uint8_t *to = memory;

    for (size_t y = 0; y < height; y++) {
        *to++ = 0;
        for (size_t x = 0; x < width; x++) {
            uint32_t pixel;

            memcpy(&pixel, from, sizeof pixel);
            pixel = htobe32(pixel << 8);
            memcpy(to, &pixel, sizeof pixel); /* one byte of it is spare */
            from += sizeof pixel;
            to += sizeof pixel - 1;
        }
    }
    return (size_t)(to - memory);
}

static void add_be32(struct buf *out, uint32_t n)
{
    n = htobe32(n);
    buf_add(out, &n, sizeof n);
}

static void add_chunk(struct buf *out, const char *type, const void *data,
                      size_t size)
{
    const uint32_t of_type = libdeflate_crc32(0, type, 4);

    add_be32(out, (uint32_t)size);
    buf_add(out, type, 4);
    buf_add(out, data, size);
    add_be32(out, libdeflate_crc32(of_type, data, size));
}

static void compressor_freep(struct libdeflate_compressor **compressor)
{
    libdeflate_free_compressor(*compressor);
}

static int encode(uint8_t *memory, const struct scene *scene, struct buf *out,
                  struct error *err)
{
    const uint32_t width = (uint32_t)scene->width;
    const uint32_t height = (uint32_t)scene->height;
    const struct {
        uint32_t width, height;
        uint8_t depth, colour_type, methods[3];
    } __attribute__((packed))
    header = { htobe32(width), htobe32(height), 8, 2, { 0 } };
    const size_t size = pack_rows(memory, width, height);
    const size_t bound = libdeflate_zlib_compress_bound(NULL, size);

    AUTO_FREE uint8_t *packed = malloc(bound);
    AUTO(compressor_freep)
    struct libdeflate_compressor *compressor =
        libdeflate_alloc_compressor(FASTEST);

    if (!packed || !compressor)
        return error_no_memory(err);

    buf_add_text(out, "\x89PNG\r\n\x1a\n");
    add_chunk(out, "IHDR", &header, sizeof header);
    add_chunk(
        out, "IDAT", packed,
        libdeflate_zlib_compress(compressor, memory, size, packed, bound));
    add_chunk(out, "IEND", "", 0);
    return buf_check(out, err);
}

int scene_write_png(const struct scene *scene, struct buf *out,
                    struct error *err)
{
    const int stride = scene->width * (int)sizeof(uint32_t);
    AUTO_FREE uint8_t *memory =
        malloc(HEADROOM + (size_t)stride * (size_t)scene->height);

    if (!memory)
        return error_no_memory(err);
    cairo_surface_t *surface = cairo_image_surface_create_for_data(
        memory + HEADROOM, CAIRO_FORMAT_RGB24, scene->width, scene->height,
        stride);
    const cairo_status_t status = draw_scene(surface, scene);

    cairo_surface_destroy(surface);

    if (status != CAIRO_STATUS_SUCCESS)
        return error_set(err, status == CAIRO_STATUS_NO_MEMORY ? ENOMEM : EIO,
                         "cairo cannot draw the graph: %s",
                         cairo_status_to_string(status));
    return encode(memory, scene, out, err);
}

void graph_release_fonts(void)
{
    cairo_debug_reset_static_data();
    FcFini();
}
