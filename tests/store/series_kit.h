/* series_kit.h: metrics in memory, made and fed in a few words.
 *
 * Times count from EPOCH, which every row width in the tests divides. */
#pragma once

#include "store/base/cleanup.h"
#include "store/series/image.h"

#define EPOCH INT64_C(1700006400)
#define AT(seconds) SECONDS(EPOCH + (seconds))

#define IMAGE AUTO(image_freep) struct image *
#define DEFINITION AUTO(definition_releasep) const struct definition *

/* Unsealed. Sources are "TYPE", "TYPE:HEARTBEAT" or "=FORMULA", and are named
 * a, b, c...; the heartbeat is 100 unless given. Archives are
 * "FUNCTION:STEPS:ROWS", where a predictor has its period for STEPS. Spaces
 * part both lists. */
struct definition *kit_draft(uint32_t step, const char *sources,
                             const char *archives);
const struct definition *kit_seal(struct definition *draft);
const struct definition *kit_define(uint32_t step, const char *sources,
                                    const char *archives);

/* With a step of 10, from EPOCH on. */
struct image *kit_image(const char *sources, const char *archives);
struct image *kit_image_of(const struct definition *definition);

struct value kit_value(const char *text);

/* One sample, such as "10:1.5:U". Returns as image_append() does. */
int kit_try(struct image *image, const char *text, struct error *err);

/* Samples parted by spaces, which must all be taken. */
void kit_feed(struct image *image, const char *texts);
void kit_log(struct sample_log *log, const char *texts);
void kit_append(struct image *image, int64_t time, double value);

/* The first source's cell in the row that ends at `time`. */
double kit_cell(const struct image *image, uint32_t archive, int64_t time);

/* Its cells from that row on must be those of "1 2.5 U". */
void kit_expect(const struct image *image, uint32_t archive, int64_t time,
                const char *cells);

/* The rows of both must be equal, to `tolerance` of their size. */
void kit_same_rows(const struct image *a, const struct image *b,
                   double tolerance, uint64_t seed);

/* Rows, state and exact samples, as bytes. */
void kit_snapshot(const struct image *image, struct buf *out);
bool kit_same_bytes(const struct buf *a, const struct buf *b);

uint64_t kit_random(uint64_t *seed);

/* Irregular samples of all inputs after the last update, some unknown. */
void kit_feed_random(struct image *image, uint64_t seed, unsigned count);
