/* definition_codec.c: a definition's disk form; see docs/encodings.md. */
#include "store/series/definition.h"

/* Optional fields follow the labels, each behind its tag. A definition without
 * any has the bytes of format 1, and so its files have the same layout. */
enum {
    HAS_OPTIONS = 0x80 /* in the first byte */
};

enum option_tag {
    OPTION_END,
    OPTION_OLD,
    OPTION_VIEW,
    OPTION_SPREAD,
};

static void put_text(struct buf *out, const char *text)
{
    put_span(out, span_of(text ? text : ""));
}

static void put_source(struct buf *out, const struct source *source)
{
    put_text(out, source->name);
    put_u8(out, (uint8_t)source->type);
    if (source->type == SOURCE_EVENT)
        put_u8(out, source->percentiles);
    if (source->type != SOURCE_COMPUTE) {
        put_varint(out, source->heartbeat);
        put_parameter(out, source->min);
        put_parameter(out, source->max);
        return;
    }
    put_varint(out, source->formula.count);
    for (uint8_t i = 0; i < source->formula.count; i++) {
        const struct formula_token token = source->formula.tokens[i];

        put_u8(out, token.code);
        if (token.code <= FORMULA_SOURCE)
            put_varint(out, (uint16_t)token.operand);
    }
}

static void put_archive(struct buf *out, const struct archive *archive)
{
    put_u8(out, (uint8_t)archive->function);
    put_varint(out, archive->steps);
    put_varint(out, archive->rows);
    if (function_is_plain(archive->function)) {
        put_parameter(out, archive->xff);
        return;
    }
    put_varint(out, archive->link);
    if (function_is_predictor(archive->function)) {
        put_parameter(out, archive->alpha);
        put_parameter(out, archive->beta);
    } else if (function_is_seasonal(archive->function)) {
        put_parameter(out, archive->gamma);
        put_parameter(out, archive->smoothing_window);
        put_varint(out, archive->smoothing_index);
    } else if (archive->function == FUNCTION_FAILURES) {
        put_parameter(out, archive->delta_positive);
        put_parameter(out, archive->delta_negative);
        put_varint(out, archive->window);
        put_varint(out, archive->threshold);
    }
}

static void put_options(struct buf *out, const struct definition *definition,
                        uint32_t spread_count)
{
    if (definition->old != OLD_REFUSE) {
        put_u8(out, OPTION_OLD);
        put_u8(out, (uint8_t)definition->old);
    }
    if (definition->view) {
        put_u8(out, OPTION_VIEW);
        put_text(out, definition->view);
    }
    for (uint32_t i = 0; i < spread_count; i++) {
        const struct spread *spread = &definition->spreads[i];

        put_u8(out, OPTION_SPREAD);
        put_varint(out, spread->archive);
        put_varint(out, (uint64_t)spread->start);
        put_varint(out, (uint64_t)spread->end);
        put_varint(out, (uint64_t)spread->width);
    }
}

static void encode(const struct definition *definition, uint32_t label_count,
                   uint32_t spread_count, struct buf *out)
{
    const size_t start = out->size;

    put_u8(out, definition->rrd_version);
    put_u8(out, (uint8_t)definition->mode);
    put_varint(out, definition->step);
    put_varint(out, definition->samples_budget);
    put_text(out, definition->unit);
    put_varint(out, definition->source_count);
    for (uint32_t i = 0; i < definition->source_count; i++)
        put_source(out, &definition->sources[i]);
    put_varint(out, definition->archive_count);
    for (uint32_t i = 0; i < definition->archive_count; i++)
        put_archive(out, &definition->archives[i]);
    put_varint(out, label_count);
    for (uint32_t i = 0; i < label_count; i++) {
        put_text(out, definition->labels[i].name);
        put_text(out, definition->labels[i].value);
    }

    const size_t required = out->size;
    put_options(out, definition, spread_count);
    if (out->size > required) {
        ((uint8_t *)out->data)[start] |= HAS_OPTIONS;
        put_u8(out, OPTION_END);
    }
}

void definition_encode(const struct definition *definition, struct buf *out)
{
    encode(definition, definition->label_count, definition->spread_count, out);
}

void definition_encode_shape(const struct definition *definition,
                             struct buf *out)
{
    encode(definition, 0, definition->spread_count, out);
}

bool definition_equal(const struct definition *a, const struct definition *b)
{
    AUTO(buf_free) struct buf one = { 0 };
    AUTO(buf_free) struct buf other = { 0 };

    if (a->label_count != b->label_count)
        return false;
    for (uint32_t i = 0; i < a->label_count; i++)
        if (strcmp(a->labels[i].name, b->labels[i].name) != 0 ||
            strcmp(a->labels[i].value, b->labels[i].value) != 0)
            return false;

    /* Two reads of one series borrow the rest from the same definition. */
    if ((a->lender ? a->lender : a) == (b->lender ? b->lender : b))
        return true;
    encode(a, 0, 0, &one);
    encode(b, 0, 0, &other);
    return one.size == other.size && !memcmp(one.data, other.data, one.size);
}

/* A number out of range spoils the cursor, as the end of the bytes would. */
static uint32_t get_up_to(struct cursor *in, uint32_t most)
{
    const uint64_t n = get_varint(in);

    if (n <= most)
        return (uint32_t)n;
    in->overrun = true;
    return 0;
}

static uint32_t get_number(struct cursor *in)
{
    return get_up_to(in, UINT32_MAX);
}

/* To free(). */
static char *get_text(struct cursor *in, uint32_t most)
{
    const uint32_t length = get_up_to(in, most);
    const char *bytes = (const char *)get_bytes(in, length);

    in->overrun |= !bytes || memchr(bytes, '\0', length);
    return in->overrun ? g_strdup("") : g_strndup(bytes, length);
}

static struct source get_source(struct cursor *in)
{
    AUTO_FREE char *name = get_text(in, MAX_SOURCE_NAME);
    struct source source = { 0 };

    g_strlcpy(source.name, name, sizeof source.name);
    source.type = (enum source_type)get_u8(in);
    if (source.type == SOURCE_EVENT)
        source.percentiles = get_u8(in);
    if (source.type != SOURCE_COMPUTE) {
        source.heartbeat = get_number(in);
        source.min = get_parameter(in);
        source.max = get_parameter(in);
        return source;
    }
    source.formula.count = (uint8_t)get_up_to(in, FORMULA_MAX_TOKENS);
    for (uint8_t i = 0; i < source.formula.count; i++) {
        struct formula_token *token = &source.formula.tokens[i];

        token->code = get_u8(in);
        if (token->code <= FORMULA_SOURCE)
            token->operand = (int16_t)get_up_to(in, UINT16_MAX);
    }
    return source;
}

static struct archive get_archive(struct cursor *in)
{
    struct archive archive = { .function = (enum function)get_u8(in) };

    archive.steps = get_number(in);
    archive.rows = get_number(in);
    if (function_is_plain(archive.function)) {
        archive.xff = get_parameter(in);
        return archive;
    }
    archive.link = get_number(in);
    if (function_is_predictor(archive.function)) {
        archive.alpha = get_parameter(in);
        archive.beta = get_parameter(in);
    } else if (function_is_seasonal(archive.function)) {
        archive.gamma = get_parameter(in);
        archive.smoothing_window = get_parameter(in);
        archive.smoothing_index = get_number(in);
    } else if (archive.function == FUNCTION_FAILURES) {
        archive.delta_positive = get_parameter(in);
        archive.delta_negative = get_parameter(in);
        archive.window = get_number(in);
        archive.threshold = get_number(in);
    }
    return archive;
}

static void get_parts(struct cursor *in, struct definition *definition)
{
    definition->unit = get_text(in, MAX_LABEL_TEXT);
    if (!*definition->unit)
        free(TAKE(definition->unit));
    definition->source_count = get_up_to(in, MAX_SOURCES);
    definition->sources = g_new(struct source, definition->source_count);
    for (uint32_t i = 0; i < definition->source_count; i++)
        definition->sources[i] = get_source(in);
    definition->archive_count = get_up_to(in, MAX_ARCHIVES);
    definition->archives = g_new(struct archive, definition->archive_count);
    for (uint32_t i = 0; i < definition->archive_count; i++)
        definition->archives[i] = get_archive(in);
    definition->label_count = get_up_to(in, MAX_LABELS);
    definition->labels = g_new(struct label, definition->label_count);
    for (uint32_t i = 0; i < definition->label_count; i++) {
        definition->labels[i].name = get_text(in, MAX_LABEL_TEXT);
        definition->labels[i].value = get_text(in, MAX_LABEL_TEXT);
    }
}

static struct spread get_spread(struct cursor *in)
{
    struct spread spread = { .archive = get_up_to(in, MAX_ARCHIVES) };

    spread.start = (int64_t)get_varint(in);
    spread.end = (int64_t)get_varint(in);
    spread.width = get_up_to(in, MAX_ROW_SECONDS);
    return spread;
}

static void get_options(struct cursor *in, struct definition *definition)
{
    struct error ignored;

    for (uint8_t tag; (tag = get_u8(in)) != OPTION_END;) {
        if (tag == OPTION_OLD)
            definition->old = (enum old_policy)get_u8(in);
        else if (tag == OPTION_VIEW && !definition->view)
            definition->view = get_text(in, MAX_VIEW_BYTES);
        else if (tag != OPTION_SPREAD ||
                 definition_add_spread(definition, get_spread(in), &ignored) <
                     0)
            in->overrun = true;
    }
}

int definition_decode(struct cursor *in, const struct definition **out,
                      struct error *err)
{
    AUTO(definition_discardp) struct definition *definition = definition_new();

    const uint8_t first = get_u8(in);
    definition->rrd_version = first & (HAS_OPTIONS - 1);
    definition->mode = (enum storage_mode)get_u8(in);
    definition->step = get_number(in);
    definition->samples_budget = get_number(in);
    get_parts(in, definition);
    if (first & HAS_OPTIONS)
        get_options(in, definition);
    if (in->overrun)
        return error_set(err, EIO, "damaged definition");
    if (definition_seal(definition, err) < 0) {
        err->code = EIO;
        return error_wrap(err, "damaged definition");
    }
    *out = TAKE(definition);
    return 0;
}
