/* rewind.c: the cure for a wrong clock.
 *
 * The samples after a leap are still in the tail, so winding back cuts that,
 * and the base has all the rows that they had pushed out. If the metric was
 * rewritten meanwhile, those are in the `earlier` one, in the trash. */
#include "store/engine/content.h"
#include "store/history/rewrite.h"

/* Unlocked. Gives the image the rows that `earlier` has from before those that
 * it had itself at `last_update`. Sources are known by their names. */
static int take_older_rows(struct image *image, usec last_update,
                           const struct image *earlier, struct error *err)
{
    const struct definition *definition = image->definition;
    AUTO(image_freep) struct image *alike = NULL;

    if (rewrite_redefine(earlier, definition, NULL, &alike, NULL, err) < 0)
        return error_result(err);
    for (uint32_t a = 0; a < definition->archive_count; a++) {
        const int64_t end =
            MIN(row_oldest(definition, a, last_update) + 1,
                row_latest(definition, a, image->state->last_update) + 1);

        for (int64_t n = image->rings[a].first;
             image->rings[a].count > 0 && n < end; n++) {
            const double *row = image_row(alike, a, n);

            if (!cells_are_unknown(row, definition->row_cells) &&
                (n < end - 1 || isnan(*image_row(image, a, n)) ||
                 end <= row_oldest(definition, a, last_update)))
                memcpy(image_row(image, a, n), row,
                       definition->row_cells * sizeof *row);
        }
    }
    return 0;
}

/* Drops the lock. */
static int read_rewound(struct store *store, struct metric *metric, usec time,
                        struct image **out, struct error *err)
{
    AUTO(image_freep) struct image *image = NULL;
    AUTO(image_freep) struct image *older = NULL;
    struct content content;
    bool is_beyond_tail = false;

    int rc = content_begin(store, metric, &content, err);
    tail_cut_after(&content.tail, time);
    if (rc == 0 && (rc = content_fold(&content, select_everything, NULL, &image,
                                      err)) == 0)
        rc = rewrite_rewind(image, time, &is_beyond_tail, err);
    content_end(&content);

    struct metric *earlier = content_earlier(&content);

    if (rc == 0 && is_beyond_tail && earlier &&
        (rc = read_rewound(store, earlier, time, &older, err)) == 0) {
        engine_unlock(store);
        rc = take_older_rows(image, content.survey.last_update, older, err);
        engine_lock(store);
    }
    if (rc == 0)
        *out = TAKE(image);
    return rc;
}

int store_read_rewound(struct store *store, struct node *node, usec time,
                       struct image **out, struct error *err)
{
    LOCKED(store);

    if (time < USEC_EARLIEST)
        return error_set(err, ERANGE, "a metric cannot go back before 1980");
    if (tree_require_metric(node, err) < 0)
        return error_result(err);
    return read_rewound(store, node->metric, time, out, err);
}
