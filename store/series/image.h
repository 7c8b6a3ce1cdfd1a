/* image.h: a metric in plain memory, tied to no store and no lock.
 *
 * Every way out renders an image, and every import builds one. A *whole* image
 * holds all rows of all archives; store_read() also gives partial ones. */
#pragma once

#include "store/series/consolidate.h"

enum {
    ORIGIN_UNKNOWN, /* there may have been samples before the exact ones */
    ORIGIN_FLOATS,  /* the metric starts one step before whichever is first */
};

struct image {
    const struct definition *definition; /* a reference */
    struct state *state;
    struct sample_log samples;
    usec origin; /* the start before the first exact sample, or as above */

    /* Set by store_read(): it has all the samples that its range ever had. */
    bool samples_reach;

    /* Or NULL: what image_append() has taken since image_keep_news(). A store
     * that gets the image shows these samples to its observer. */
    struct sample_log *news;

    struct sample_log *columns; /* or NULL: see image_column() */

    struct outlook *outlook; /* of the samples being appended; or NULL */

    struct ring rings[]; /* one for each archive; empty for seasonal ones */
};

/* A whole image, last updated at `start`, with every row unknown. With a start
 * of 0, that is one step before the first sample. */
int image_new(const struct definition *definition, usec start,
              struct image **out, struct error *err);

/* An image with no rows yet. The first takes the state, and the second copies
 * it. */
struct image *image_around(const struct definition *definition,
                           struct state *state);
struct image *image_of_state(const struct definition *definition,
                             const struct state *state);

/* A copy of all that the image holds; NULL if its rows find no memory. */
struct image *image_clone(const struct image *image);

void image_keep_news(struct image *image);

void image_free(struct image *image); /* takes NULL */

static inline void image_freep(struct image **image)
{
    image_free(*image);
}

/* Exchanges the content of two images with one definition. */
void image_swap(struct image *a, struct image *b);

/* The cells of row n, seasonal archives and the open row of events included, or
 * NULL if the image does not hold that row. A reader takes NULL as unknown. */
double *image_row(const struct image *image, uint32_t archive, int64_t n);

static inline bool cells_are_unknown(const double *cells, int64_t count)
{
    for (int64_t i = 0; cells && i < count; i++)
        if (!isnan(cells[i]))
            return false;
    return true;
}

/* Whether it knows a row that would have expired by that last update. */
bool image_has_rows_older_than(const struct image *image, usec last_update);

/* The exact samples of one input, as a log of width 1; NULL without memory. The
 * first call parts all inputs in one pass, and `samples` must then stay. */
const struct sample_log *image_column(const struct image *image,
                                      uint32_t input);

/* Before the first sample: notes the origin, which is the last update unless
 * the start `floats`. */
static inline void image_note_origin(struct image *image, bool floats)
{
    const usec start = SECONDS(usec_seconds(image->state->last_update));

    image->origin = floats || start == 0 ? ORIGIN_FLOATS : start;
}

/* Takes a sample into a whole image, as store_append() would; but of old ones
 * only an event, or the first. Others are for merge_samples(). */
int image_append(struct image *image, const struct sample *sample,
                 struct error *err);

/* Takes a checked sample that is later than the last, or any event. */
void image_apply(struct image *image, usec time, const struct value *inputs,
                 double weight);
