#include "fs/formats/rrd/dump_builder.h"

#include <math.h>

#include "fs/formats/imported.h"
#include "fs/formats/rrd/enclosure.h"
#include "fs/formats/rrd/rrd_layout.h"
#include "store/base/cleanup.h"

/* The tags of each place, those that must be there first. */
enum {
    VERSION,
    STEP,
    LASTUPDATE
};
static const char *const rrd_tags[] = { "version", "step", "lastupdate", NULL };

enum {
    NAME,
    TYPE,
    LAST_DS,
    VALUE,
    UNKNOWN_SEC,
    HEARTBEAT,
    MIN,
    MAX,
    CDEF
};
static const char *const ds_tags[] = {
    "name", "type", "last_ds", "value", "unknown_sec", "minimal_heartbeat",
    "min",  "max",  "cdef",    NULL,
};

enum {
    CF,
    PDP_PER_ROW
};
static const char *const rra_tags[] = { "cf", "pdp_per_row", NULL };

/* ---- Text to members ---- */

static int read_real(struct span text, double *out, struct error *err)
{
    struct value value;

    if (imported_number(text, &value, err) < 0)
        return error_result(err);
    *out = value_to_double(value);
    return 0;
}

/* XenServer writes a heartbeat as 300.0000. */
static int read_whole(struct span text, double most, uint64_t *out,
                      struct error *err)
{
    double x = NAN;

    if (read_real(text, &x, err) < 0)
        return error_result(err);
    if (!(x >= 0 && x <= most) || x != floor(x))
        return error_set(err, EINVAL,
                         "\"%.*s\" is not a whole number from 0 to %.0f",
                         SPAN_SHOWN(text), most);
    *out = (uint64_t)x;
    return 0;
}

static int read_count(struct span text, uint32_t *out, struct error *err)
{
    uint64_t n = 0;

    if (read_whole(text, UINT32_MAX, &n, err) < 0)
        return error_result(err);
    *out = (uint32_t)n;
    return 0;
}

static int read_history(struct span text, uint32_t *out, struct error *err)
{
    *out = 0;
    for (size_t i = 0; i < text.length; i++) {
        if (i == 32 || (text.text[i] != '0' && text.text[i] != '1'))
            return error_set(err, EINVAL, "\"%.*s\" is not a window of 0 and 1",
                             SPAN_SHOWN(text));
        *out |= (uint32_t)(text.text[i] - '0') << i;
    }
    return 0;
}

static int read_string(struct span text, char *out, size_t room,
                       struct error *err)
{
    if (text.length >= room)
        return error_set(err, EINVAL, "\"%.*s\" is longer than %zu bytes",
                         SPAN_SHOWN(text), room - 1);
    memcpy(out, text.text, text.length);
    out[text.length] = '\0';
    return 0;
}

static int misplaced(struct error *err)
{
    return error_set(err, EINVAL, "a dump has no such element here");
}

static int set_field(const struct rrd_field *field, void *record,
                     const char *tag, struct span text, struct error *err)
{
    uint32_t n = 0;
    double x = NAN;

    while (field->tag && strcmp(field->tag, tag) != 0)
        field++;
    if (!field->tag)
        return misplaced(err);
    if (field->kind == RRD_FIELD_REAL) {
        if (read_real(text, &x, err) < 0)
            return error_result(err);
        rrd_field_set_real(field, record, x);
        return 0;
    }
    if ((field->kind == RRD_FIELD_COUNT ? read_count(text, &n, err)
                                        : read_history(text, &n, err)) < 0)
        return error_result(err);
    rrd_field_set_count(field, record, n);
    return 0;
}

/* The index of the tag, now marked as seen; or -1. */
static int note_tag(const char *const *tags, const char *tag, uint32_t *seen)
{
    for (int i = 0; tags[i]; i++) {
        if (strcmp(tags[i], tag) == 0) {
            *seen |= 1U << i;
            return i;
        }
    }
    return -1;
}

static int require_tags(const char *const *tags, int last, uint32_t seen,
                        struct error *err)
{
    for (int i = 0; i <= last; i++)
        if (!(seen & 1U << i))
            return error_set(err, EINVAL, "<%s> is missing", tags[i]);
    return 0;
}

/* ---- The elements with text ---- */

static int set_in_rrd(struct dump_builder *builder, const char *tag,
                      struct span text, struct error *err)
{
    uint64_t n = 0;

    switch (note_tag(rrd_tags, tag, &builder->seen[IN_RRD])) {
    case VERSION:
        if (read_whole(text, 9999, &n, err) < 0)
            return error_result(err);
        return imported_version(builder->definition, (unsigned)n, err);
    case STEP:
        return read_count(text, &builder->definition->step, err);
    case LASTUPDATE:
        if (read_whole(text, 1e18, &n, err) < 0)
            return error_result(err);
        return imported_time(n, &builder->last_update, err);
    default:
        return misplaced(err);
    }
}

static int set_in_ds(struct dump_builder *builder, const char *tag,
                     struct span text, struct error *err)
{
    struct source *source = &builder->source;
    struct source_state *state = &builder->source_state;
    char string[FORMULA_MAX_TOKENS * (MAX_SOURCE_NAME + 1)];

    switch (note_tag(ds_tags, tag, &builder->seen[IN_DS])) {
    case NAME: /* rrd4j and XenServer allow any text */
        source_name_of_text(text.text, text.length, source->name);
        return 0;
    case TYPE:
        if (read_string(text, string, sizeof string, err) < 0)
            return error_result(err);
        return imported_type(string, &source->type, err);
    case LAST_DS:
        state->last = imported_reading(text, source->type);
        return 0;
    case VALUE:
        return read_real(text, &state->sum, err);
    case UNKNOWN_SEC:
        return read_count(text, &state->unknown_seconds, err);
    case HEARTBEAT:
        return read_count(text, &source->heartbeat, err);
    case MIN:
        return read_real(text, &source->min, err);
    case MAX:
        return read_real(text, &source->max, err);
    case CDEF:
        if (read_string(text, string, sizeof string, err) < 0)
            return error_result(err);
        return formula_parse(string, builder->definition->sources,
                             builder->definition->source_count,
                             &source->formula, err);
    default:
        return misplaced(err);
    }
}

static int set_in_rra(struct dump_builder *builder, const char *tag,
                      struct span text, struct error *err)
{
    struct archive *archive = &builder->archive;
    char name[RRD_NAME_SIZE];

    if (strcmp(tag, "cf") == 0 && builder->seen[IN_RRA] & 1U << CF)
        return error_set(err, EINVAL, "the archive has one already");
    switch (note_tag(rra_tags, tag, &builder->seen[IN_RRA])) {
    case CF:
        if (read_string(text, name, sizeof name, err) < 0)
            return error_result(err);
        return imported_function(name, &archive->function, err);
    case PDP_PER_ROW:
        return read_count(text, &archive->steps, err);
    default: /* RRDtool 1.0 and rrd4j have no <params> around <xff> */
        return set_field(rrd_archive_fields(archive->function), archive, tag,
                         text, err);
    }
}

static int add_value(struct dump_builder *builder, struct span text,
                     struct error *err)
{
    struct buf *rows = &builder->rows[builder->definition->archive_count];
    double x;

    if (read_real(text, &x, err) < 0)
        return error_result(err);
    builder->values++;
    builder->row_bytes += sizeof x;
    if (builder->row_bytes > MAX_METRIC_BYTES)
        return error_set(err, EFBIG, "a metric holds at most %lld MiB of rows",
                         (long long)(MAX_METRIC_BYTES / MIB));
    buf_add(rows, &x, sizeof x);
    return buf_check(rows, err);
}

int dump_builder_set(struct dump_builder *builder, enum dump_place place,
                     const char *tag, struct span text, struct error *err)
{
    const enum function function = builder->archive.function;

    switch (place) {
    case IN_ROW:
        return strcmp(tag, "v") == 0 ? add_value(builder, text, err)
                                     : misplaced(err);
    case IN_RRD:
        return set_in_rrd(builder, tag, text, err);
    case IN_DS:
        return set_in_ds(builder, tag, text, err);
    case IN_RRA:
        return set_in_rra(builder, tag, text, err);
    case IN_PARAMS:
        return set_field(rrd_archive_fields(function), &builder->archive, tag,
                         text, err);
    case IN_CDP:
        return set_field(rrd_cell_fields(function), &builder->cell, tag, text,
                         err);
    default:
        return misplaced(err);
    }
}

/* ---- The elements that hold others ---- */

int dump_builder_enter(struct dump_builder *builder, enum dump_place place,
                       struct error *err)
{
    builder->seen[place] = 0;
    switch (place) {
    case IN_RRD:
        builder->definition = definition_new();
        return builder->definition ? 0 : error_no_memory(err);
    case IN_DS:
        builder->source = (struct source){ .min = NAN, .max = NAN };
        builder->source_state = (struct source_state){ 0 };
        if (builder->definition->archive_count)
            return error_set(err, EINVAL, "a <ds> after the first <rra>");
        return 0;
    case IN_RRA:
        builder->archive = (struct archive){ 0 };
        if (builder->definition->archive_count == MAX_ARCHIVES)
            return error_set(err, EFBIG, "a metric has at most %d archives",
                             MAX_ARCHIVES);
        return 0;
    case IN_CDP:
        memset(&builder->cell, 0, sizeof builder->cell);
        return 0;
    case IN_ROW:
        builder->values = 0;
        return 0;
    default:
        return require_tags(rra_tags, CF, builder->seen[IN_RRA], err);
    }
}

static int leave_ds(struct dump_builder *builder, struct error *err)
{
    if (require_tags(ds_tags, UNKNOWN_SEC, builder->seen[IN_DS], err) < 0 ||
        imported_add_source(builder->definition, &builder->source, err) < 0)
        return error_result(err);
    buf_add(&builder->source_states, &builder->source_state,
            sizeof builder->source_state);
    return buf_check(&builder->source_states, err);
}

/* How many cells there are once the archive being read has all of its own. */
static size_t cells_due(const struct dump_builder *builder)
{
    return (size_t)(builder->definition->archive_count + 1) *
           builder->definition->source_count;
}

static int leave_cdp(struct dump_builder *builder, struct error *err)
{
    if (builder->cells.size == cells_due(builder) * sizeof builder->cell)
        return error_set(err, EINVAL, "<cdp_prep> has more <ds> than the dump");
    buf_add(&builder->cells, &builder->cell, sizeof builder->cell);
    return buf_check(&builder->cells, err);
}

static int leave_rra(struct dump_builder *builder, struct error *err)
{
    if (require_tags(rra_tags, PDP_PER_ROW, builder->seen[IN_RRA], err) < 0)
        return error_result(err);
    if (builder->cells.size != cells_due(builder) * sizeof builder->cell)
        return error_set(err, EINVAL,
                         "<cdp_prep> needs one <ds> for each of the %u sources",
                         builder->definition->source_count);
    return definition_add_archive(builder->definition, &builder->archive, err);
}

static int leave_row(struct dump_builder *builder, struct error *err)
{
    if (builder->values != builder->definition->source_count ||
        !builder->values)
        return error_set(err, EINVAL, "a row has %u values for %u sources",
                         builder->values, builder->definition->source_count);
    builder->archive.rows++;
    return 0;
}

/* The rows move into the image, so that they are never in memory twice. */
static void hand_over_archive(struct dump_builder *builder, uint32_t index)
{
    struct image *image = builder->image;
    const struct archive *archive = &image->definition->archives[index];
    struct archive_state *state = &image->state->archives[index];
    const size_t cell_bytes =
        image->definition->source_count * sizeof *state->cells;
    struct buf *rows = &builder->rows[index];

    memcpy(state->cells, builder->cells.data + index * cell_bytes, cell_bytes);
    if (function_is_seasonal(archive->function)) {
        memcpy(state->season, rows->data, rows->size);
        state->season_newest = archive->rows - 1;
        return;
    }
    image->rings[index] = (struct ring){
        .cells = (double *)(void *)rows->data,
        .first = row_oldest(image->definition, index, builder->last_update),
        .count = archive->rows,
        .capacity = archive->rows,
    };
    *rows = (struct buf){ 0 };
}

static int leave_rrd(struct dump_builder *builder, struct error *err)
{
    const struct definition *definition = builder->definition;

    if (require_tags(rrd_tags, LASTUPDATE, builder->seen[IN_RRD], err) < 0 ||
        imported_seal(builder->definition, err) < 0)
        return error_result(err);

    AUTO_FREE struct state *state = state_new(definition, builder->last_update);
    builder->image = state ? image_of_state(definition, state) : NULL;
    if (!builder->image)
        return error_no_memory(err);
    memcpy(builder->image->state->sources, builder->source_states.data,
           builder->source_states.size);
    for (uint32_t i = 0; i < definition->archive_count; i++)
        hand_over_archive(builder, i);
    if (imported_finish(builder->image, err) < 0)
        return error_result(err);
    return builder->enclosure.size
               ? enclosure_unpack(builder->enclosure.data,
                                  builder->enclosure.size, &builder->image, err)
               : 0;
}

int dump_builder_leave(struct dump_builder *builder, enum dump_place place,
                       struct error *err)
{
    switch (place) {
    case IN_ROW:
        return leave_row(builder, err);
    case IN_CDP:
        return leave_cdp(builder, err);
    case IN_RRA:
        return leave_rra(builder, err);
    case IN_DS:
        return leave_ds(builder, err);
    case IN_RRD:
        return leave_rrd(builder, err);
    default:
        return 0;
    }
}

void dump_builder_free(struct dump_builder *builder)
{
    image_free(builder->image);
    definition_release(builder->definition);
    buf_free(&builder->source_states);
    buf_free(&builder->cells);
    buf_free(&builder->enclosure);
    for (size_t i = 0; i < MAX_ARCHIVES; i++)
        buf_free(&builder->rows[i]);
}
