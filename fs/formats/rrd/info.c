#include "fs/formats/rrd/info.h"

#include <stdio.h>

#include "fs/formats/rrd/rrd_layout.h"
#include "fs/formats/rrd/rrd_view.h"
#include "store/base/cleanup.h"
#include "store/base/decimal.h"

/* `rrdtool info` shows fewer of an archive's fields than a dump, in another
 * order and under other keys. */
struct shown {
    const char *key; /* NULL ends a list */
    const char *tag;
};

enum {
    MOST_SHOWN = 5,
    KEY_SIZE = 64,
};

static const struct {
    struct shown parameters[MOST_SHOWN], cell[MOST_SHOWN];
} shown_of[] = {
    [FUNCTION_AVERAGE] = { { { "xff", "xff" } },
                           { { "value", "value" },
                             { "unknown_datapoints", "unknown_datapoints" } } },
    [FUNCTION_HWPREDICT] = { { { "alpha", "hw_alpha" }, { "beta", "hw_beta" } },
                             { { "intercept", "intercept" },
                               { "slope", "slope" },
                               { "NaN_count", "nan_count" } } },
    [FUNCTION_SEASONAL] = { { { "gamma", "seasonal_gamma" },
                              { "smoothing_window", "smoothing_window" } },
                            { { "seasonal", "seasonal" } } },
    [FUNCTION_DEVSEASONAL] = { { { "gamma", "seasonal_gamma" },
                                 { "smoothing_window", "smoothing_window" } },
                               { { "deviation", "seasonal" } } },
    [FUNCTION_FAILURES] = { { { "delta_pos", "delta_pos" },
                              { "delta_neg", "delta_neg" },
                              { "failure_threshold", "failure_threshold" },
                              { "window_length", "window_len" } },
                            { { "history", "history" } } },
};

/* The function whose row of shown_of[] applies. */
static enum function shown_like(enum function function)
{
    if (function_is_plain(function))
        return FUNCTION_AVERAGE;
    return function == FUNCTION_MHWPREDICT ? FUNCTION_HWPREDICT : function;
}

struct lister {
    const struct image *image;
    bool layout;
    info_fn *visit;
    void *context;
    char prefix[KEY_SIZE]; /* of the keys: "ds[rx]." */
};

static void list_item(const struct lister *lister, const char *name,
                      enum info_type type, const char *value)
{
    char key[2 * KEY_SIZE];

    snprintf(key, sizeof key, "%s%s", lister->prefix, name);
    lister->visit(lister->context, key, type, value);
}

static void list_count(const struct lister *lister, const char *name,
                       uint64_t n)
{
    char text[DECIMAL_MAX + 1];

    *decimal_unsigned(text, n) = '\0';
    list_item(lister, name, INFO_COUNT, text);
}

static void list_real(const struct lister *lister, const char *name, double x)
{
    char text[DECIMAL_MAX + 1];

    *rrd_view_number(text, x) = '\0';
    list_item(lister, name, INFO_REAL, text);
}

static void list_head(const struct lister *lister)
{
    const struct definition *definition = lister->image->definition;
    const struct rrd_layout layout =
        rrd_layout_of(rrd_this_machine(), definition->rrd_version,
                      definition->source_count, definition->archive_count);
    char version[sizeof "0003"];

    snprintf(version, sizeof version, "%04u", definition->rrd_version);
    list_item(lister, "rrd_version", INFO_TEXT, version);
    list_count(lister, "step", definition->step);
    list_count(lister, "last_update",
               (uint64_t)usec_seconds(lister->image->state->last_update));
    if (lister->layout)
        list_count(lister, "header_size", layout.rows_at);
}

static int list_source(struct lister *lister, const struct source *sources,
                       uint32_t index, struct error *err)
{
    const struct image *image = lister->image;
    const struct source *source = &sources[index];
    const struct source_state *state = &image->state->sources[index];
    AUTO(buf_free) struct buf formula = { 0 };
    char reading[VALUE_TEXT_MAX + 1];

    snprintf(lister->prefix, KEY_SIZE, "ds[%.*s].", RRD_NAME_SIZE,
             source->name);
    list_count(lister, "index", index);
    list_item(lister, "type", INFO_TEXT, source_type_name(source->type));
    if (source->type == SOURCE_COMPUTE) {
        formula_format(&source->formula, sources, &formula);
        list_item(lister, "cdef", INFO_TEXT, buf_string(&formula));
    } else {
        list_count(lister, "minimal_heartbeat",
                   state_heartbeat(image->definition, image->state, index));
        list_real(lister, "min", source->min);
        list_real(lister, "max", source->max);
    }
    rrd_view_reading(reading, source->type, state->last);
    list_item(lister, "last_ds", INFO_TEXT, reading);
    list_real(lister, "value", state->sum);
    list_count(lister, "unknown_sec", state->unknown_seconds);
    return buf_check(&formula, err);
}

static void list_fields(const struct lister *lister,
                        const struct archive *archive,
                        const struct shown *shown,
                        const struct rrd_field *fields, const void *record)
{
    char history[RRD_VIEW_HISTORY_SIZE];

    for (; shown->key; shown++) {
        const struct rrd_field *field = fields;

        while (strcmp(field->tag, shown->tag) != 0)
            field++;
        if (lister->image->definition->rrd_version < field->since_version)
            continue;
        if (field->kind == RRD_FIELD_REAL) {
            list_real(lister, shown->key, rrd_field_real(field, record));
        } else if (field->kind == RRD_FIELD_COUNT) {
            list_count(lister, shown->key, rrd_field_count(field, record));
        } else {
            rrd_view_history(history, archive, rrd_field_count(field, record));
            list_item(lister, shown->key, INFO_TEXT, history);
        }
    }
}

static void list_archive(struct lister *lister, uint32_t index)
{
    const struct definition *definition = lister->image->definition;
    const struct state *state = lister->image->state;
    const struct archive *archive = &definition->archives[index];
    const enum function like = shown_like(archive->function);

    snprintf(lister->prefix, KEY_SIZE, "rra[%u].", index);
    list_item(lister, "cf", INFO_TEXT, function_name(archive->function));
    list_count(lister, "rows", archive->rows);
    if (lister->layout)
        list_count(lister, "cur_row",
                   rrd_view_pointer(definition, state, index));
    list_count(lister, "pdp_per_row", archive->steps);
    list_fields(lister, archive, shown_of[like].parameters,
                rrd_archive_fields(like), archive);
    for (uint32_t i = 0; i < definition->source_count; i++) {
        snprintf(lister->prefix, KEY_SIZE, "rra[%u].cdp_prep[%u].", index, i);
        list_fields(lister, archive, shown_of[like].cell, rrd_cell_fields(like),
                    &state->archives[index].cells[i]);
    }
}

int info_items(const struct image *image, bool layout, info_fn *visit,
               void *context, struct error *err)
{
    const struct definition *definition = image->definition;
    AUTO_FREE struct source *sources = rrd_view_sources(definition);
    struct lister lister = { image, layout, visit, context, "" };

    if (!sources)
        return error_no_memory(err);
    list_head(&lister);
    for (uint32_t i = 0; i < definition->source_count; i++)
        if (list_source(&lister, sources, i, err) < 0)
            return error_result(err);
    for (uint32_t i = 0; i < definition->archive_count; i++)
        list_archive(&lister, i);
    return 0;
}
