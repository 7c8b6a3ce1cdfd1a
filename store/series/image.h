/* image.h: a metric in plain memory, tied to no store and no lock.
 *
 * Every way out renders an image, and every import builds one. A *whole* image
 * holds all rows of all archives; store_read() also gives partial ones. */
#pragma once

#include "store/codec/sample_log.h"
#include "store/series/consolidate.h"

struct image {
    const struct definition *definition; /* a reference */
    struct state *state;
    struct sample_log samples;

    /* With `keeps_news`, what image_append() has taken. A store that gets the
     * image shows these samples to its observer. */
    bool keeps_news;
    struct sample_log news;

    struct ring rings[]; /* one for each archive; empty for seasonal ones */
};

/* A whole image, last updated at `start`, with every row unknown. With a start
 * of 0, that is one step before the first sample. */
int image_new(const struct definition *definition, usec start,
              struct image **out, struct error *err);

/* An image with a copy of `state` and no rows yet; NULL without memory. */
struct image *image_of_state(const struct definition *definition,
                             const struct state *state);

/* A copy of all that the image holds; NULL without memory. */
struct image *image_clone(const struct image *image);

void image_free(struct image *image); /* takes NULL */

static inline void image_freep(struct image **image)
{
    image_free(*image);
}

/* Exchanges the content of two images with one definition. */
void image_swap(struct image *a, struct image *b);

/* The cells of row n, seasonal archives included, or NULL if the image does
 * not hold that row. A reader takes NULL as unknown. */
double *image_row(const struct image *image, uint32_t archive, int64_t n);

/* Takes a sample into a whole image, as store_append() would. */
int image_append(struct image *image, const struct sample *sample,
                 struct error *err);
