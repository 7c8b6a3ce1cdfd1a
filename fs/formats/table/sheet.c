#include "fs/formats/table/survey.h"

size_t sheet_line(const struct sheet *sheet, size_t at)
{
    const char *text = sheet->text.data;
    size_t line = 1;

    for (size_t i = 0; i < at; i++)
        line +=
            text[i] == '\r' || (text[i] == '\n' && (!i || text[i - 1] != '\r'));
    return line;
}

int sheet_feed(struct sheet *sheet, const char *data, size_t size,
               struct error *err)
{
    sheet->text.limit = (size_t)2 * MAX_SHEET_BYTES; /* UTF-16 may grow */
    text_file_feed(&sheet->file, data, size, &sheet->text);
    return buf_check(&sheet->text, err);
}

static void forget_content(struct sheet *sheet)
{
    free(sheet->columns);
    free(sheet->samples);
    free(sheet->values);
    buf_free(&sheet->rows);
    g_clear_pointer(&sheet->warnings, g_ptr_array_unref);
    *sheet = (struct sheet){ sheet->options, sheet->text, .file = sheet->file };
}

static struct sheet_rhythm rhythm_of(const usec *gaps, size_t count)
{
    const usec median = gaps[(count - 1) / 2];
    size_t alike = 0, silences = 0;
    usec silent = 0, busy = 0;

    for (size_t i = 0; i < count; i++) {
        const bool is_silence = gaps[i] > 10 * median;

        alike += 2 * MAX(gaps[i], median) <= 3 * MIN(gaps[i], median);
        silences += is_silence;
        *(is_silence ? &silent : &busy) += gaps[i];
    }
    return (struct sheet_rhythm){
        median, gaps[(count - 1) * 9 / 10], gaps[count - 1],
        .even = 3 * alike >= 2 * count,
        .in_bursts = silences > 1 && silent / 10 > busy && median < SECONDS(900)
    };
}

int sheet_measure(const struct sheet *sheet, uint32_t column,
                  struct sheet_rhythm *out, struct error *err)
{
    AUTO_FREE usec *gaps = malloc((sheet->sample_count + 1) * sizeof *gaps);
    usec previous = 0;
    size_t count = 0;

    if (!gaps)
        return error_no_memory(err);
    for (size_t i = 0; i < sheet->sample_count; i++) {
        if (column < sheet->column_count &&
            value_is_absent(sheet_values(sheet, i)[column]) &&
            !sheet_blank_breaks(sheet, i))
            continue;
        gaps[count] = sheet->samples[i].time - previous;
        count += previous && gaps[count];
        previous = sheet->samples[i].time;
    }
    qsort(gaps, count, sizeof *gaps, by_number);
    *out = count ? rhythm_of(gaps, count) : (struct sheet_rhythm){ 0 };
    return 0;
}

static void warn_of(struct survey *survey, struct asides rows, const char *kind)
{
    if (rows.count)
        sheet_warn(survey->sheet, "rows %s are left out: %zu, from line %zu on",
                   kind, rows.count, sheet_line(survey->sheet, rows.first_at));
}

int sheet_read(struct sheet *sheet, size_t from, bool ended, struct error *err)
{
    const struct span text = { buf_string(&sheet->text), sheet->text.size };
    AUTO_FREE struct survey *survey = g_new0(struct survey, 1);

    forget_content(sheet);
    sheet->rows.limit = MAX_SHEET_VALUES * sizeof(struct sheet_row);
    sheet->warnings = g_ptr_array_new_with_free_func(free);
    survey->sheet = sheet;
    survey->text = text;
    sheet->ended = ended;
    if (identify_refuse(text.text, text.length, "a table", err) < 0)
        return error_result(err);
    if (text.length > 1 && memchr(text.text + from, '\0', text.length - from))
        return error_set(err, EINVAL,
                         "this is not text; save the table as CSV, in UTF-8");
    if (survey_find_block(survey, err) < 0 ||
        survey_read_rows(survey, from, err) < 0 ||
        survey_class_columns(survey, err) < 0 ||
        survey_settle_times(survey, err) < 0 || survey_pivot(survey, err) < 0)
        return error_result(err);
    warn_of(survey, survey->totals, "of totals");
    warn_of(survey, survey->remarks, "of words");
    warn_of(survey, survey->repeats, "that give a time a second value");
    return sheet_measure(sheet, NO_COLUMN, &sheet->rhythm, err);
}

void sheet_free(struct sheet *sheet)
{
    forget_content(sheet);
    buf_free(&sheet->text);
    buf_free(&sheet->file.held);
}
