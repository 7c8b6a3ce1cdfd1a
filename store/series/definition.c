/* definition.c: building, sharing and comparing definitions. */
#include "store/series/definition.h"

const struct source_kind kind_readings = { .has_heartbeat = true,
                                           .fits_rrd = true };
const struct source_kind kind_events = { .any_order = true,
                                         .shows_open_row = true,
                                         .has_tallies = true };

struct definition *definition_new(void)
{
    struct definition *definition = g_new0(struct definition, 1);

    definition->rrd_version = 3;
    definition->old = OLD_REFUSE;
    definition->kind = &kind_readings;
    atomic_init(&definition->references, 1);
    return definition;
}

struct definition *definition_clone(const struct definition *from)
{
    struct definition *to = definition_new();

    memcpy(to, from, offsetof(struct definition, spread_count));
    to->sources =
        g_memdup2(from->sources, from->source_count * sizeof *from->sources);
    to->archives =
        g_memdup2(from->archives, from->archive_count * sizeof *from->archives);
    to->labels = g_new(struct label, from->label_count);
    for (uint32_t i = 0; i < from->label_count; i++)
        to->labels[i] = (struct label){ g_strdup(from->labels[i].name),
                                        g_strdup(from->labels[i].value) };
    to->unit = g_strdup(from->unit);
    to->view = g_strdup(from->view);
    return to;
}

/* Yields a new last item, for which the array is made one longer. */
#define ADD_TO(array, count)                                                   \
    (*((array) = g_renew(__typeof__(*(array)), array, (count) + 1),            \
       &(array)[(count)++]))

int definition_add_source(struct definition *definition,
                          const struct source *source, struct error *err)
{
    const struct source copy = *source; /* it may lie in the array */

    if (definition->source_count >= MAX_SOURCES)
        return error_set(err, EFBIG, "a metric has at most %d sources",
                         MAX_SOURCES);
    ADD_TO(definition->sources, definition->source_count) = copy;
    return 0;
}

int definition_add_archive(struct definition *definition,
                           const struct archive *archive, struct error *err)
{
    const struct archive copy = *archive;

    if (definition->archive_count >= MAX_ARCHIVES)
        return error_set(err, EFBIG, "a metric has at most %d archives",
                         MAX_ARCHIVES);
    ADD_TO(definition->archives, definition->archive_count) = copy;
    return 0;
}

static int check_text(const char *text, const char *what, struct error *err)
{
    if (strlen(text) <= MAX_LABEL_TEXT)
        return 0;
    return error_set(err, EFBIG, "%s has at most %d bytes", what,
                     MAX_LABEL_TEXT);
}

int definition_set_view(struct definition *definition, const char *sql,
                        size_t length, struct error *err)
{
    if (length > MAX_VIEW_BYTES)
        return error_set(err, EFBIG, "a view has at most %d bytes",
                         MAX_VIEW_BYTES);
    free(definition->view);
    definition->view = g_strndup(sql, length);
    return 0;
}

int definition_add_spread(struct definition *definition, struct spread spread,
                          struct error *err)
{
    for (uint32_t i = 0; i < definition->spread_count; i++) {
        struct spread *known = &definition->spreads[i];

        if (known->archive == spread.archive && known->width == spread.width) {
            known->start = MIN(known->start, spread.start);
            known->end = MAX(known->end, spread.end);
            return 0;
        }
    }
    if (definition->spread_count >= MAX_SPREADS)
        return error_set(err, EFBIG, "rows of too many widths would be mixed");
    ADD_TO(definition->spreads, definition->spread_count) = spread;
    return 0;
}

int64_t definition_resolution(const struct definition *definition,
                              uint32_t archive, int64_t start, int64_t end)
{
    int64_t widest = row_seconds(definition, archive);

    for (uint32_t i = 0; i < definition->spread_count; i++) {
        const struct spread *spread = &definition->spreads[i];

        if (spread->archive == archive && spread->start < end &&
            spread->end > start)
            widest = MAX(widest, spread->width);
    }
    return widest;
}

int definition_add_label(struct definition *definition, const char *name,
                         const char *value, struct error *err)
{
    if (definition->label_count >= MAX_LABELS)
        return error_set(err, EFBIG, "a metric has at most %d labels",
                         MAX_LABELS);
    if (check_text(name, "a label's name", err) < 0 ||
        check_text(value, "a label's value", err) < 0)
        return error_result(err);
    ADD_TO(definition->labels, definition->label_count) =
        (struct label){ g_strdup(name), g_strdup(value) };
    return 0;
}

void definition_pack_labels(const struct definition *definition,
                            struct buf *out)
{
    for (uint32_t i = 0; i < definition->label_count; i++) {
        put_string(out, definition->labels[i].name);
        put_string(out, definition->labels[i].value);
    }
}

const struct definition *definition_with_labels(const struct definition *bare,
                                                struct span labels)
{
    uint32_t ends = 0;

    for (size_t i = 0; i < labels.length; i++)
        ends += labels.text[i] == '\0';
    const uint32_t count = MIN(ends / 2, MAX_LABELS);
    if (count == 0)
        return definition_retain(bare);

    struct definition *own =
        g_malloc(sizeof *own + count * sizeof(struct label) + labels.length);
    memcpy(own, bare, offsetof(struct definition, references));
    atomic_init(&own->references, 1);
    own->lender = definition_retain(bare);
    own->labels = (struct label *)(own + 1);
    own->label_count = count;

    char *text = memcpy(own->labels + count, labels.text, labels.length);
    for (struct label *label = own->labels; label < own->labels + count;
         label++) {
        label->name = text;
        label->value = label->name + strlen(label->name) + 1;
        text = label->value + strlen(label->value) + 1;
    }
    return own;
}

int definition_set_unit(struct definition *definition, const char *unit,
                        struct error *err)
{
    if (unit && check_text(unit, "a unit", err) < 0)
        return error_result(err);
    char *copy = unit && *unit ? g_strdup(unit) : NULL;

    free(definition->unit);
    definition->unit = copy;
    return 0;
}

int definition_add_forecast(struct definition *definition,
                            const struct archive *predictor, uint32_t period,
                            struct error *err)
{
    const uint32_t first = definition->archive_count;
    struct archive family[] = {
        *predictor,
        { .function = FUNCTION_SEASONAL,
          .rows = period,
          .link = first,
          .gamma = predictor->alpha },
        { .function = FUNCTION_DEVSEASONAL,
          .rows = period,
          .link = first,
          .gamma = predictor->alpha },
        { .function = FUNCTION_DEVPREDICT,
          .rows = predictor->rows,
          .link = first + 2 },
        { .function = FUNCTION_FAILURES,
          .rows = period,
          .link = first + 2,
          .delta_positive = 2,
          .delta_negative = 2,
          .window = 9,
          .threshold = 7 },
    };

    if (period == 0 || period > predictor->rows)
        return error_set(err, EINVAL,
                         "a forecast's period must be from 1 to its %u rows, "
                         "not %u",
                         predictor->rows, period);
    family[0].link = first + 1;
    for (size_t i = 0; i < COUNT_OF(family); i++) {
        family[i].steps = 1;
        if (definition_add_archive(definition, &family[i], err) < 0)
            return error_result(err);
    }
    return 0;
}

const struct definition *definition_retain(const struct definition *definition)
{
    struct definition *shared = (struct definition *)definition;

    atomic_fetch_add_explicit(&shared->references, 1, memory_order_relaxed);
    return definition;
}

void definition_release(const struct definition *definition)
{
    struct definition *shared = (struct definition *)definition;

    if (!shared || atomic_fetch_sub(&shared->references, 1) > 1)
        return;
    if (shared->lender) {
        definition_release(shared->lender);
        free(shared);
        return;
    }
    for (uint32_t i = 0; i < shared->label_count; i++) {
        free(shared->labels[i].name);
        free(shared->labels[i].value);
    }
    free(shared->labels);
    free(shared->sources);
    free(shared->archives);
    free(shared->unit);
    free(shared->view);
    free(shared->spreads);
    free(shared);
}

int definition_next_wider(const struct definition *definition, int archive)
{
    const struct archive *all = definition->archives;
    const uint32_t steps = archive < 0 ? 0 : all[archive].steps;
    int next = -1;

    for (int a = 0; a < (int)definition->archive_count; a++)
        if ((all[a].steps > steps || (all[a].steps == steps && a > archive)) &&
            (next < 0 || all[a].steps < all[next].steps))
            next = a;
    return next;
}
