/* sheet_document.c: writing data.csv. */
#include <stdio.h>

#include "fs/documents/document_type.h"
#include "fs/documents/sheet_append.h"
#include "fs/documents/sheet_metric.h"
#include "store/base/cleanup.h"

enum {
    WRITERS_BUFFER = 4096
};

struct sheet_text {
    struct sheet sheet;
    size_t foreseen_rows, stored_rows;
    size_t stored_mid_line; /* where an fsync ended a line early, or 0 */
    struct error warning;   /* to give once the table is stored */
};

static struct sheet_append append_of(const struct sheet_text *self,
                                     const struct destination *to)
{
    return (struct sheet_append){ &self->sheet, self->stored_rows, to->merge };
}

/* A metric's start is no sample: until the first, any time is later. */
static usec last_sample_of(const struct image *metric)
{
    return metric->state->sampled ? metric->state->last_update : 0;
}

static int check_future(const struct sheet *sheet, size_t row, usec time,
                        const struct config *config, struct error *err)
{
    const usec ahead = time - usec_now();

    if (ahead <= config->max_future || sheet_row(sheet, row)->empty)
        return 0;
    return error_set(
        err, ERANGE,
        "line %zu: the time is %lld s ahead of the clock, more than "
        "max_future allows; check its year and its zone",
        sheet_line(sheet, sheet_row(sheet, row)->at),
        (long long)usec_seconds(ahead));
}

/* The earliest that a row can mean. */
static usec earliest_of(const struct sheet_row *row)
{
    const usec a = row->times[DAY_FIRST], b = row->times[MONTH_FIRST];

    return a && (a < b || !b) ? a : b;
}

/* What continues a line that an fsync has stored would be dropped. */
static int check_continuation(const struct sheet_text *self, struct error *err)
{
    const struct buf *text = &self->sheet.text;
    const size_t at = self->stored_mid_line;

    if (!at || at == text->size || is_line_end(text->data[at]))
        return 0;
    return error_set(
        err, EINVAL,
        "line %zu: an fsync came before the line's end, and stored "
        "it as it was; sync only after whole lines",
        sheet_line(&self->sheet, at));
}

static int write_table(void *context, struct destination *to, const char *data,
                       size_t size, struct error *err)
{
    struct sheet_text *self = context;
    const struct sheet *sheet = &self->sheet;
    const struct sheet_append append = append_of(self, to);
    const size_t first = self->foreseen_rows > self->stored_rows
                             ? self->foreseen_rows
                             : self->stored_rows;

    if (sheet_feed(&self->sheet, data, size, err) < 0 ||
        check_continuation(self, err) < 0)
        return error_result(err);
    if (sheet->content.row_count <= first)
        return 0;
    self->foreseen_rows = sheet->content.row_count;

    AUTO(config_releasep)
    const struct config *config = service_config(to->service);
    for (size_t row = first; row < sheet->content.row_count; row++)
        if (check_future(sheet, row, earliest_of(sheet_row(sheet, row)), config,
                         err) < 0)
            return error_result(err);

    AUTO(image_freep) struct image *metric = NULL;
    const int result =
        store_read(to->service->store, to->node, NULL, NULL, &metric, err);
    if (result < 0)
        return result == -ENODATA ? 0 : result;
    return sheet_append_foresee(&append, first, metric->definition,
                                last_sample_of(metric), err);
}

static int judge_new(const struct sheet *sheet, const struct destination *to,
                     struct error *err)
{
    AUTO(definition_releasep) const struct definition *definition = NULL;

    if (refusals_definition_stands(to->service, to->node))
        return error_set(err, EINVAL,
                         "this directory's definition.yaml was refused; write "
                         "it again first");
    if (sheet_metric_definition(sheet, &definition, err) < 0)
        return error_result(err);
    return destination_check(to, definition, err);
}

/* As for `update`: a killed writer's last number would lack its last digits. */
static int check_end(const struct sheet *sheet, struct error *err)
{
    if (sheet->size % WRITERS_BUFFER || !sheet_ends_in_mid_line(sheet))
        return 0;
    return error_set(err, EINVAL,
                     "line %zu stops at a multiple of %d bytes, as when its "
                     "writer is killed; if it is whole, end it with a newline",
                     sheet_line(sheet, sheet->text.size), WRITERS_BUFFER);
}

static int judge_table(void *context, struct destination *to, struct error *err)
{
    struct sheet_text *self = context;
    const struct sheet_content *content = &self->sheet.content;
    const struct sheet_append append = append_of(self, to);
    AUTO(config_releasep)
    const struct config *config = service_config(to->service);

    if (check_end(&self->sheet, err) < 0 || sheet_settle(&self->sheet, err) < 0)
        return error_result(err);
    if (content->sample_count) {
        const struct sheet_sample last =
            content->samples[content->sample_count - 1];

        if (check_future(&self->sheet, last.row, last.time, config, err) < 0)
            return error_result(err);
    }

    AUTO(image_freep) struct image *metric = NULL;
    const int result =
        store_read(to->service->store, to->node, NULL, NULL, &metric, err);
    if (result < 0)
        return result == -ENODATA ? judge_new(&self->sheet, to, err) : result;
    if (sheet_append_check(&append, metric->definition, last_sample_of(metric),
                           &self->warning, err) < 0)
        return error_result(err);
    return destination_check_rewrite(to, metric->definition, err);
}

static int rewrite(void *context, struct image **image, struct error *err)
{
    return sheet_append_apply(context, image, err);
}

static int make_metric(const struct sheet *sheet, const struct destination *to,
                       struct error *err)
{
    AUTO(image_freep) struct image *image = NULL;

    if (sheet_metric_image(sheet, &image, err) < 0)
        return error_result(err);
    return store_replace(to->service->store, to->node, image, err);
}

static void report_asides(const struct sheet *sheet,
                          const struct destination *to)
{
    const struct sheet_content *content = &sheet->content;
    char text[128 + MAX_SOURCE_NAME];

    for (uint32_t i = 0; i < content->column_count; i++) {
        if (!content->columns[i].has_notes)
            continue;
        snprintf(text, sizeof text,
                 "the notes in column %u, \"%s\", are left out",
                 content->columns[i].cell + 1, content->columns[i].name);
        destination_report(to, true, text);
    }
    if (content->doubtful_clock) {
        snprintf(text, sizeof text,
                 "column %u is taken for the time of day, and not for a source",
                 content->layout.clock_column + 1);
        destination_report(to, true, text);
    }
    if (content->totals_count) {
        snprintf(text, sizeof text,
                 "rows of totals are left out: %zu, from line %zu on",
                 content->totals_count,
                 sheet_line(sheet, content->first_totals_at));
        destination_report(to, true, text);
    }
}

static int apply_table(void *context, struct destination *to, struct error *err)
{
    struct sheet_text *self = context;
    struct sheet_append append = append_of(self, to);
    int result =
        store_rewrite(to->service->store, to->node, rewrite, &append, err);

    if (result == -ENODATA)
        result = make_metric(&self->sheet, to, err);
    if (result < 0)
        return result;
    self->stored_rows = self->sheet.content.row_count;
    self->stored_mid_line =
        sheet_ends_in_mid_line(&self->sheet) ? self->sheet.text.size : 0;
    report_asides(&self->sheet, to);
    if (self->warning.code)
        destination_report(to, true, self->warning.text);
    return 0;
}

static void clear_table(void *context)
{
    struct sheet_text *self = context;

    sheet_free(&self->sheet);
}

const struct document_type sheet_document = {
    .file = "data.csv",
    .max_bytes = 256 * MIB,
    .size = sizeof(struct sheet_text),
    .write = write_table,
    .judge = judge_table,
    .apply = apply_table,
    .clear = clear_table,
};
