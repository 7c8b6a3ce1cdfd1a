#include "fs/formats/identify.h"
#include "fs/formats/table/survey.h"
#include "store/base/cleanup.h"

size_t sheet_line(const struct sheet *sheet, size_t at)
{
    const char *text = sheet->text.data;
    size_t line = 1;

    for (size_t i = 0; i < at; i++)
        line +=
            text[i] == '\r' || (text[i] == '\n' && (!i || text[i - 1] != '\r'));
    return line;
}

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
    return buf_check(&sheet->text, err);
}

static void forget_content(struct sheet_content *content)
{
    free(content->columns);
    free(content->samples);
    free(content->values);
    free(content->given);
    buf_free(&content->rows);
    buf_free(&content->warnings);
    *content = (struct sheet_content){ 0 };
}

static void survey_freep(struct survey **survey)
{
    if (*survey)
        free((*survey)->columns);
    free(*survey);
}

static void warn_of(struct survey *survey, struct asides rows, const char *kind)
{
    if (rows.count)
        survey_warn(survey, "rows %s are left out: %zu, from line %zu on", kind,
                    rows.count, sheet_line(survey->sheet, rows.first_at));
}

int sheet_read(struct sheet *sheet, size_t from, bool ended, struct error *err)
{
    const struct span text = { buf_string(&sheet->text), sheet->text.size };
    AUTO(survey_freep) struct survey *survey = calloc(1, sizeof *survey);

    forget_content(&sheet->content);
    if (!survey)
        return error_no_memory(err);
    survey->sheet = sheet;
    survey->text = text;
    survey->ended = ended;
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
    return buf_check(&sheet->content.warnings, err);
}

void sheet_free(struct sheet *sheet)
{
    forget_content(&sheet->content);
    buf_free(&sheet->text);
}
