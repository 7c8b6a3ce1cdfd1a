#include "fs/formats/table/sheet.h"

#include <stdio.h>

#include "fs/formats/identify.h"
#include "fs/formats/table/cell_number.h"
#include "fs/formats/table/cell_word.h"
#include "store/base/cleanup.h"
#include "store/series/definition.h"

enum {
    MAX_LINE = 256 * 1024 /* also of all that stands above the first sample */
};

static struct span text_of(const struct sheet *sheet)
{
    return (struct span){ sheet->text.data, sheet->text.size };
}

static size_t offset_of(const struct sheet *sheet, struct span part)
{
    return (size_t)(part.text - sheet->text.data);
}

size_t sheet_line(const struct sheet *sheet, size_t at)
{
    const char *text = sheet->text.data;
    size_t line = 1;

    for (size_t i = 0; i < at; i++)
        line +=
            text[i] == '\r' || (text[i] == '\n' && (!i || text[i - 1] != '\r'));
    return line;
}

static struct span header_of(const struct sheet *sheet)
{
    const struct sheet_layout *layout = &sheet->content.layout;

    return (struct span){ sheet->text.data + layout->header_at,
                          layout->header_length };
}

/* ---- Columns ---- */

static int read_columns(struct sheet *sheet, struct csv_record *header,
                        struct error *err)
{
    struct sheet_content *content = &sheet->content;
    const struct sheet_layout *layout = &content->layout;
    struct span line = header_of(sheet);
    const bool has_header = csv_next(&line, layout->delimiter, true, header);

    content->columns = calloc(layout->cell_count, sizeof *content->columns);
    if (!content->columns)
        return error_no_memory(err);
    for (uint32_t cell = 0; cell < layout->cell_count; cell++) {
        struct sheet_column *column = &content->columns[content->column_count];
        const struct span heading =
            has_header ? csv_cell(header, cell) : span_of("");

        /* pandas and R put an index without a heading before the time. */
        if (cell == layout->time_column || cell == layout->clock_column ||
            (has_header && !heading.length && cell < layout->time_column))
            continue;
        column->cell = cell;
        column->for_notes = cell_names_notes(heading);
        source_name_of_text(heading.text, heading.length, column->name);
        content->column_count++;
    }
    content->doubtful_clock =
        has_header && csv_cell(header, layout->clock_column).length &&
        !cell_names_time(csv_cell(header, layout->clock_column));
    if (content->column_count > MAX_SOURCES || (has_header && header->too_wide))
        return error_set(err, EFBIG, "a table has at most %d columns of values",
                         MAX_SOURCES);
    if (content->column_count == 0)
        return error_set(err, EINVAL, "the table has no column of values");
    return 0;
}

/* ---- Rows ---- */

/* In the hour that a local clock repeats, the rows' order tells which. */
static usec choose_pass(const struct sheet *sheet, enum date_order order,
                        usec earlier, usec later)
{
    const size_t count = sheet->content.row_count;

    if (count == 0)
        return earlier;

    const usec previous = sheet_row(sheet, count - 1)->times[order];
    if (previous > later || sheet_row(sheet, 0)->times[order] > previous)
        return later < previous ? later : earlier;
    return earlier > previous ? earlier : later;
}

/* As 25.12.2026. */
static bool is_dotted(struct span date)
{
    span_cut(&date, '.');
    return memchr(date.text, '.', date.length) != NULL;
}

static int read_time(struct sheet *sheet, const struct csv_record *record,
                     struct sheet_row *row, struct error *err)
{
    const struct sheet_layout *layout = &sheet->content.layout;
    const struct span clock = csv_cell(record, layout->clock_column);
    struct span text = csv_cell(record, layout->time_column);
    struct cell_time time;
    char joined[128];

    if (!text.length)
        return error_set(err, EINVAL, "the row has no time");
    sheet->content.has_dotted_dates |= is_dotted(text);
    if (clock.length) {
        snprintf(joined, sizeof joined, "%.*s %.*s", SPAN_SHOWN(text),
                 SPAN_SHOWN(clock));
        text = span_of(joined);
    }
    if (cell_time_parse(text, &time, err) < 0)
        return error_result(err);
    for (enum date_order order = 0; order < DATE_ORDERS; order++)
        row->times[order] =
            choose_pass(sheet, order, time.earlier[order], time.later[order]);
    return 0;
}

/* A heading alone does not make notes: "comments" may be a count of them. */
static int read_cell(struct sheet_column *column, struct span cell,
                     struct cell_number *out, struct error *err)
{
    if (cell_number_parse(cell, out, err) < 0) {
        if (!column->for_notes)
            return error_result(err);
        *out = (struct cell_number){ 0 };
        column->has_notes = true;
    }
    column->used |= out->value.kind != VALUE_UNKNOWN;
    if (column->used && column->has_notes)
        return error_set(err, EINVAL,
                         "\"%s\" has both numbers and notes; remove the "
                         "column, or one of the two kinds",
                         column->name);
    return 0;
}

static int read_value(struct sheet *sheet, struct sheet_column *column,
                      struct span cell, bool *known, struct error *err)
{
    struct sheet_content *content = &sheet->content;
    struct cell_number number;

    if (read_cell(column, cell, &number, err) < 0)
        return error_result(err);
    if (number.doubtful_mark) {
        const struct sheet_doubt doubt = { content->values.size /
                                               sizeof number.value,
                                           offset_of(sheet, cell), cell.length,
                                           number.doubtful_mark };

        buf_add(&content->doubts, &doubt, sizeof doubt);
    }
    content->has_decimal_point |= number.decimal_mark == '.';
    content->has_decimal_comma |= number.decimal_mark == ',';
    buf_add(&content->values, &number.value, sizeof number.value);
    *known = number.value.kind != VALUE_UNKNOWN;
    return 0;
}

static int check_shape(const struct sheet *sheet,
                       const struct csv_record *record, struct error *err)
{
    const struct sheet_content *content = &sheet->content;
    const uint32_t expected = content->layout.cell_count;
    bool surplus = record->too_wide;

    if (record->open_quote)
        return error_set(err, EINVAL, "a quote is never closed");
    for (uint32_t i = expected; i < record->count; i++)
        surplus |= record->cells[i].length > 0;
    if (surplus)
        return error_set(err, EINVAL,
                         "the row has more than the table's %u cells; a number "
                         "with a comma in it needs quotes",
                         expected);
    if (record->count < expected &&
        offset_of(sheet, record->line) + record->line.length ==
            sheet->text.size)
        return error_set(
            err, EINVAL,
            "the table is cut off: its last row has %u of %u cells",
            record->count, expected);
    if ((content->row_count + 1) * content->column_count > MAX_SHEET_VALUES)
        return error_set(err, EFBIG, "a table has at most %d values; split it",
                         MAX_SHEET_VALUES);
    return 0;
}

/* A blank line, a comment, or the header again in files joined by `cat`. */
static bool is_filler(const struct sheet *sheet,
                      const struct csv_record *record)
{
    struct span header = header_of(sheet);
    struct span line = record->line;
    struct span comment;

    span_skip(&header, BYTE_ORDER_MARK);
    span_skip(&line, BYTE_ORDER_MARK);
    return csv_filled_cells(record) == 0 || csv_is_comment(record, &comment) ||
           (line.length == header.length &&
            memcmp(line.text, header.text, line.length) == 0);
}

/* A word such as "Total", then numbers, and no time. */
static bool is_totals(const struct sheet *sheet,
                      const struct csv_record *record)
{
    const uint32_t time_column = sheet->content.layout.time_column;
    uint32_t cell = 0;

    while (cell < record->count && !record->cells[cell].length)
        cell++;
    if ((cell != time_column && csv_cell(record, time_column).length) ||
        !cell_names_totals(csv_cell(record, cell)))
        return false;
    while (cell < record->count && !cell_is_number(record->cells[cell]))
        cell++;
    return cell < record->count;
}

static int read_row(struct sheet *sheet, const struct csv_record *record,
                    struct error *err)
{
    struct sheet_content *content = &sheet->content;
    struct sheet_row row = { .at = offset_of(sheet, record->line),
                             .empty = true };

    if (is_filler(sheet, record) && !record->open_quote)
        return 0;
    if (is_totals(sheet, record) && !record->open_quote) {
        if (content->totals_count++ == 0)
            content->first_totals_at = row.at;
        return 0;
    }
    if (check_shape(sheet, record, err) < 0 ||
        read_time(sheet, record, &row, err) < 0)
        return error_result(err);
    for (uint32_t i = 0; i < content->column_count; i++) {
        struct sheet_column *column = &content->columns[i];
        bool known;

        if (read_value(sheet, column, csv_cell(record, column->cell), &known,
                       err) < 0)
            return error_wrap(err, "column %u", column->cell + 1);
        row.empty &= !known;
    }
    buf_add(&content->rows, &row, sizeof row);
    if (content->rows.failure || content->values.failure ||
        content->doubts.failure)
        return error_no_memory(err);
    content->row_count++;
    return 0;
}

/* Returns whether the layout is known. */
static int read_top(struct sheet *sheet, struct csv_record *record,
                    struct error *err)
{
    struct sheet_content *content = &sheet->content;

    if (content->has_layout)
        return 1;
    if (identify_refuse(sheet->text.data, sheet->text.size, "a table", err) < 0)
        return error_result(err);
    if (sheet->text.size > 1 &&
        memchr(sheet->text.data, '\0', sheet->text.size))
        return error_set(err, EINVAL,
                         "this is not text; save the table as CSV, in UTF-8");

    const int found = sheet_layout_find(text_of(sheet), content->provisional,
                                        &content->layout, err);
    if (found <= 0)
        return found;
    content->has_layout = true;
    content->read = content->layout.rows_at;
    return read_columns(sheet, record, err) < 0 ? error_result(err) : 1;
}

static int read_lines(struct sheet *sheet, struct error *err)
{
    struct sheet_content *content = &sheet->content;
    AUTO_FREE struct csv_record *record = malloc(sizeof *record);
    const int ready =
        record ? read_top(sheet, record, err) : error_no_memory(err);

    if (ready <= 0)
        return ready;

    struct span rest = span_from(text_of(sheet), content->read);
    while (csv_next(&rest, content->layout.delimiter, content->provisional,
                    record))
        if (read_row(sheet, record, err) < 0)
            return error_wrap(
                err, "line %zu",
                sheet_line(sheet, offset_of(sheet, record->line)));
    content->read = sheet->text.size - rest.length;
    return 0;
}

static void forget_content(struct sheet_content *content)
{
    free(content->columns);
    free(content->samples);
    buf_free(&content->rows);
    buf_free(&content->values);
    buf_free(&content->doubts);
    *content = (struct sheet_content){ 0 };
}

/* ---- Text ---- */

/* UTF-16 shows in its byte-order mark, or else in the NUL beside the first
 * letter. Both take two bytes. */
static void decode_start(struct sheet *sheet)
{
    AUTO(buf_free) struct buf written = sheet->text;
    const char *start = written.data;

    sheet->is_utf16 = utf16_detect(&sheet->utf16, start, written.size) ||
                      !start[0] != !start[1];
    sheet->utf16.big_endian |= !start[0];
    sheet->text = (struct buf){ 0 };
    if (sheet->is_utf16)
        utf16_decode(&sheet->utf16, start, written.size, &sheet->text);
    else
        buf_add(&sheet->text, start, written.size);
}

int sheet_feed(struct sheet *sheet, const char *data, size_t size,
               struct error *err)
{
    if (sheet->is_utf16)
        utf16_decode(&sheet->utf16, data, size, &sheet->text);
    else
        buf_add(&sheet->text, data, size);
    if (sheet->size < 2 && sheet->text.size >= 2)
        decode_start(sheet);
    sheet->size += size;
    if (buf_check(&sheet->text, err) < 0)
        return error_result(err);
    if (sheet->content.provisional)
        forget_content(&sheet->content);

    const bool ends_line =
        sheet->is_utf16 || memchr(data, '\n', size) || memchr(data, '\r', size);
    const size_t *read = &sheet->content.read;
    if ((ends_line || sheet->text.size - *read > MAX_LINE) &&
        read_lines(sheet, err) < 0)
        return error_result(err);
    if (sheet->text.size - *read > MAX_LINE)
        return error_set(err, EFBIG,
                         "line %zu: no row ends within %d KiB; is a quote left "
                         "open?",
                         sheet_line(sheet, *read), MAX_LINE / 1024);
    return 0;
}

bool sheet_ends_in_mid_line(const struct sheet *sheet)
{
    const struct span text = text_of(sheet);

    return text.length && !is_line_end(text.text[text.length - 1]);
}

int sheet_read_all(struct sheet *sheet, struct error *err)
{
    struct sheet_content *content = &sheet->content;

    if (content->provisional)
        forget_content(content);
    if (content->has_layout && content->read == sheet->text.size)
        return 0;
    content->provisional = true;
    return read_lines(sheet, err);
}

void sheet_free(struct sheet *sheet)
{
    forget_content(&sheet->content);
    buf_free(&sheet->text);
}
