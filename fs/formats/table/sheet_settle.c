/* sheet_settle.c: what only the whole table can tell. Nothing is guessed. */
#include <stdlib.h>

#include "fs/formats/table/sheet.h"

static size_t line_of_row(const struct sheet *sheet, size_t row)
{
    return sheet_line(sheet, sheet_row(sheet, row)->at);
}

static int settle_order(const struct sheet *sheet, enum date_order *out,
                        struct error *err)
{
    const size_t none = sheet->content.row_count;
    size_t only[DATE_ORDERS] = { none, none }; /* a row that has that order */
    size_t either = none;

    for (size_t i = none; i-- > 0;) {
        const usec *times = sheet_row(sheet, i)->times;

        if (!times[DAY_FIRST] || !times[MONTH_FIRST])
            only[times[DAY_FIRST] ? DAY_FIRST : MONTH_FIRST] = i;
        else if (times[DAY_FIRST] != times[MONTH_FIRST])
            either = i;
    }
    if (only[DAY_FIRST] != none && only[MONTH_FIRST] != none)
        return error_set(err, EINVAL,
                         "line %zu has the day first, but line %zu the month; "
                         "write dates like 2026-12-25",
                         line_of_row(sheet, only[DAY_FIRST]),
                         line_of_row(sheet, only[MONTH_FIRST]));
    if (either != none && only[DAY_FIRST] == only[MONTH_FIRST])
        return error_set(err, EINVAL,
                         "line %zu: day and month could be swapped, and no "
                         "other row tells which is first; write dates like "
                         "2026-12-25",
                         line_of_row(sheet, either));
    *out = only[MONTH_FIRST] != none ? MONTH_FIRST : DAY_FIRST;
    return 0;
}

/* The table's decimal mark, or 0 if there is no telling. Without other signs a
 * point is decimal; but semicolons, and dates with dots, go with decimal
 * commas. */
static char decimal_mark(const struct sheet_content *content, char doubtful)
{
    const char delimiter = content->layout.delimiter;

    if (content->has_decimal_point != content->has_decimal_comma)
        return content->has_decimal_point ? '.' : ',';
    if (content->has_decimal_point || doubtful != '.' || delimiter == ';' ||
        (content->has_dotted_dates && delimiter != ','))
        return '\0';
    return '.';
}

static int settle_numbers(const struct sheet *sheet, struct error *err)
{
    const struct sheet_content *content = &sheet->content;
    const struct sheet_doubt *doubts = (void *)content->doubts.data;

    for (size_t i = 0; i < content->doubts.size / sizeof *doubts; i++) {
        const struct sheet_doubt *doubt = &doubts[i];
        const char mark = decimal_mark(content, doubt->mark);

        if (!mark)
            return error_set(err, EINVAL,
                             "line %zu: the mark in \"%.*s\" could be a "
                             "thousands mark or a decimal one, and the other "
                             "numbers do not tell; save the table with commas "
                             "between cells and no thousands marks",
                             sheet_line(sheet, doubt->at), (int)doubt->length,
                             sheet->text.data + doubt->at);
        sheet_values(sheet, 0)[doubt->value].scale =
            mark == doubt->mark ? 3 : 0;
    }
    return 0;
}

static int compare_samples(const void *left, const void *right)
{
    const struct sheet_sample *a = left, *b = right;

    if (a->time != b->time)
        return a->time < b->time ? -1 : 1;
    return a->row < b->row ? -1 : 1;
}

static bool same_values(const struct sheet *sheet, size_t a, size_t b)
{
    for (uint32_t i = 0; i < sheet->content.column_count; i++)
        if (!value_equal(sheet_values(sheet, a)[i], sheet_values(sheet, b)[i]))
            return false;
    return true;
}

static int drop_repeats(struct sheet *sheet, struct error *err)
{
    struct sheet_sample *samples = sheet->content.samples;
    size_t kept = 0;

    for (size_t i = 0; i < sheet->content.row_count; i++) {
        if (!kept || samples[kept - 1].time != samples[i].time)
            samples[kept++] = samples[i];
        else if (!same_values(sheet, samples[kept - 1].row, samples[i].row))
            return error_set(err, EINVAL,
                             "lines %zu and %zu have the same time but "
                             "different values; remove one",
                             line_of_row(sheet, samples[kept - 1].row),
                             line_of_row(sheet, samples[i].row));
    }
    /* Dates filled in ahead of their readings. */
    while (kept && sheet_row(sheet, samples[kept - 1].row)->empty)
        kept--;
    sheet->content.sample_count = kept;
    return 0;
}

int sheet_settle(struct sheet *sheet, struct error *err)
{
    struct sheet_content *content = &sheet->content;
    enum date_order order = DAY_FIRST;
    bool sorted = true;

    if (sheet_read_all(sheet, err) < 0 ||
        settle_order(sheet, &order, err) < 0 || settle_numbers(sheet, err) < 0)
        return error_result(err);
    free(content->samples);
    content->samples =
        malloc((content->row_count + 1) * sizeof *content->samples);
    if (!content->samples)
        return error_no_memory(err);
    for (size_t i = 0; i < content->row_count; i++) {
        content->samples[i] =
            (struct sheet_sample){ sheet_row(sheet, i)->times[order], i };
        sorted &=
            !i || content->samples[i - 1].time <= content->samples[i].time;
    }
    if (!sorted)
        qsort(content->samples, content->row_count, sizeof *content->samples,
              compare_samples);
    return drop_repeats(sheet, err);
}
