#include "fs/formats/imported.h"

#include <math.h>

#include "fs/formats/rrd/rrd_view.h"
#include "store/base/cleanup.h"
#include "store/base/decimal.h"
#include "store/base/scalar.h"

enum {
    LONGEST_NUMBER = 400 /* XenServer prints even 1e308 without an exponent */
};

/* What the C libraries of Linux, AIX, Solaris and Windows, and Java, print. */
static bool special_number(struct span text, struct value *out)
{
    static const char *const unknown[] = { "nan",     "nanq",   "nans",
                                           "unkn",    "u",      "nan(ind)",
                                           "1.#qnan", "1.#ind", NULL };
    static const char *const infinite[] = { "inf", "infinity", "1.#inf", NULL };
    const bool negative = span_skip(&text, "-");

    span_skip(&text, "+");
    if (text.length > 3 && text.text[2] == '#') { /* 1.#IND000000e+000 */
        size_t letters = 3;

        while (letters < text.length && is_letter(text.text[letters]))
            letters++;
        text.length = letters;
    } else if (text.length == 0 || is_digit(text.text[0])) {
        return false;
    }
    if (span_is_any(text, infinite))
        *out = value_of_double(negative ? -INFINITY : INFINITY);
    else if (span_is_any(text, unknown))
        *out = (struct value){ 0 };
    else
        return false;
    return true;
}

int imported_number(struct span text, struct value *out, struct error *err)
{
    char pointed[LONGEST_NUMBER];
    const char *comma = memchr(text.text, ',', text.length);

    /* printf never groups thousands, so here a comma is always a point. */
    if (comma && text.length <= sizeof pointed) {
        memcpy(pointed, text.text, text.length);
        pointed[comma - text.text] = '.';
        text.text = pointed;
    }
    if (special_number(text, out))
        return 0;
    return scalar_value(text.text, text.length, out, err);
}

struct value imported_reading(struct span text, enum source_type type)
{
    struct error ignored;
    struct value value;

    if (imported_number(text, &value, &ignored) < 0)
        return (struct value){ 0 };
    if ((type != SOURCE_COUNTER && type != SOURCE_DERIVE) ||
        (value.kind == VALUE_DECIMAL && value.scale == 0))
        return value;

    /* rrd4j prints counters as doubles, and XenServer's have fractions. */
    value = value_of_double(value_to_double(value));
    return value.kind == VALUE_DECIMAL ? value : (struct value){ 0 };
}

int imported_time(uint64_t seconds, usec *out, struct error *err)
{
    if (seconds > (uint64_t)usec_seconds(USEC_LATEST))
        return error_set(err, EINVAL,
                         "the last update, %llu, is not a time in seconds",
                         (unsigned long long)seconds);
    *out = SECONDS((int64_t)seconds);
    return 0;
}

int imported_version(struct definition *definition, unsigned version,
                     struct error *err)
{
    if (version < 1 || version > 5)
        return error_set(err, EINVAL,
                         "RRD version %04u is not known; 0001 to 0005 are",
                         version);
    definition->rrd_version = (uint8_t)(version < 3 ? 3 : version);
    return 0;
}

int imported_type(const char *name, enum source_type *out, struct error *err)
{
    if (!source_type_parse(name, out))
        return error_set(err, EINVAL, "\"%.20s\" is not a type of source",
                         name);
    return 0;
}

int imported_function(const char *name, enum function *out, struct error *err)
{
    if (!function_parse(name, out))
        return error_set(err, EINVAL,
                         "\"%.20s\" is not a consolidation function of RRDtool",
                         name);
    return 0;
}

int imported_add_source(struct definition *definition,
                        const struct source *source, struct error *err)
{
    /* It would pass for HEARTBEAT_AUTO. */
    if (source->type != SOURCE_COMPUTE && source->heartbeat == 0)
        return error_set(err, EINVAL, "source %s has no heartbeat",
                         source->name);
    return definition_add_source(definition, source, err);
}

int imported_seal(struct definition *definition, struct error *err)
{
    definition->samples_budget = 0;
    return definition_seal(definition, err);
}

/* The last interval's rate is in no file. The finest row is the next best. */
static double latest_rate(const struct image *image, uint32_t source)
{
    const struct definition *definition = image->definition;
    const struct value last = image->state->sources[source].last;
    const enum source_type type = definition->sources[source].type;

    if (type == SOURCE_GAUGE ||
        (type != SOURCE_COMPUTE && last.kind == VALUE_UNKNOWN))
        return value_to_double(last);
    for (uint32_t i = 0; i < definition->archive_count; i++) {
        const struct archive *archive = &definition->archives[i];
        const double *row = image_row(
            image, i, row_newest(definition, i, image->state->last_update));

        if (row && archive->steps == 1 && function_is_plain(archive->function))
            return row[source];
    }
    return NAN;
}

int imported_finish(struct image *image, struct error *err)
{
    struct state *state = image->state;

    for (uint32_t i = 0; i < image->definition->source_count; i++) {
        state->sources[i].rate = latest_rate(image, i);
        state->sampled |= state->sources[i].last.kind != VALUE_UNKNOWN;
    }
    state->sampled = imported_has_history(image);
    if (state_check(image->definition, state, err) < 0) {
        err->code = EINVAL; /* it is the file that is wrong, not the disk */
        return -EINVAL;
    }
    return 0;
}

bool imported_has_history(const struct image *image)
{
    const struct definition *definition = image->definition;

    if (image->state->sampled)
        return true;
    for (uint32_t i = 0; i < definition->archive_count; i++) {
        const struct ring *ring = &image->rings[i];

        for (uint32_t n = 0; n < ring->count; n++) {
            const double *row = image_row(image, i, ring->first + n);

            for (uint32_t j = 0; j < definition->source_count; j++)
                if (!isnan(row[j]))
                    return true;
        }
    }
    return false;
}

bool imported_same(double a, double b, bool rounded)
{
    char a_text[DECIMAL_MAX], b_text[DECIMAL_MAX];

    if (a == b || (isnan(a) && isnan(b)))
        return true;
    if (!rounded)
        return false;

    const size_t length = (size_t)(rrd_view_number(a_text, a) - a_text);
    return rrd_view_number(b_text, b) == b_text + length &&
           memcmp(a_text, b_text, length) == 0;
}

bool imported_same_fields(const struct rrd_field *field, const void *a,
                          const void *b, bool rounded)
{
    for (; field->tag; field++)
        if (field->kind == RRD_FIELD_REAL
                ? !imported_same(rrd_field_real(field, a),
                                 rrd_field_real(field, b), rounded)
                : rrd_field_count(field, a) != rrd_field_count(field, b))
            return false;
    return true;
}

static bool alike_source(const struct source *old, const char *short_name,
                         const struct source *new, bool rounded)
{
    if (old->type != new->type || (strcmp(short_name, new->name) != 0 &&
                                   strcmp(old->name, new->name) != 0))
        return false;
    if (old->type == SOURCE_COMPUTE)
        return formula_equal(&old->formula, &new->formula);
    return (old->heartbeat == new->heartbeat ||
            old->heartbeat == HEARTBEAT_AUTO) &&
           imported_same(old->min, new->min, rounded) &&
           imported_same(old->max, new->max, rounded);
}

static bool alike_archive(const struct archive *old, const struct archive *new,
                          bool rounded)
{
    if (old->function != new->function || old->steps != new->steps ||
        old->rows != new->rows)
        return false;
    return imported_same_fields(rrd_archive_fields(old->function), old, new,
                                rounded);
}

int imported_alike(const struct definition *old, const struct definition *new,
                   bool rounded, struct error *err)
{
    AUTO_FREE struct source *shortened = rrd_view_sources(old);

    if (!shortened)
        return error_no_memory(err);
    if (old->step != new->step || old->source_count != new->source_count ||
        old->archive_count != new->archive_count ||
        old->rrd_version != new->rrd_version)
        return 0;
    for (uint32_t i = 0; i < old->source_count; i++)
        if (!alike_source(&old->sources[i], shortened[i].name, &new->sources[i],
                          rounded))
            return 0;
    for (uint32_t i = 0; i < old->archive_count; i++)
        if (!alike_archive(&old->archives[i], &new->archives[i], rounded))
            return 0;
    return 1;
}

static bool same_source_state(enum source_type type,
                              const struct source_state *a,
                              const struct source_state *b, bool rounded)
{
    char a_text[VALUE_TEXT_MAX + 1], b_text[VALUE_TEXT_MAX + 1];

    rrd_view_reading(a_text, type, a->last);
    rrd_view_reading(b_text, type, b->last);
    return (value_equal(a->last, b->last) || strcmp(a_text, b_text) == 0) &&
           a->unknown_seconds == b->unknown_seconds &&
           imported_same(a->sum, b->sum, rounded);
}

bool imported_same_state(const struct definition *definition,
                         const struct state *a, const struct state *b,
                         bool rounded)
{
    if (rounded ? usec_seconds(a->last_update) != usec_seconds(b->last_update)
                : a->last_update != b->last_update)
        return false;
    for (uint32_t j = 0; j < definition->source_count; j++) {
        if (!same_source_state(definition->sources[j].type, &a->sources[j],
                               &b->sources[j], rounded))
            return false;
        for (uint32_t i = 0; i < definition->archive_count; i++)
            if (!imported_same_fields(
                    rrd_cell_fields(definition->archives[i].function),
                    &a->archives[i].cells[j], &b->archives[i].cells[j],
                    rounded))
                return false;
    }
    return true;
}

void imported_set_definition(struct image *image,
                             const struct definition *definition)
{
    const struct definition *earlier = image->definition;

    image->definition = definition_retain(definition);
    definition_release(earlier);
}
