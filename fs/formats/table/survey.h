/* survey.h: a sheet while it is being read, and the five steps that read it.
 * None knows of any program that writes tables. Where a step could guess wrong
 * it refuses, and names the option that settles the matter. */
#pragma once

#include "fs/formats/table/sheet.h"

enum {
    NO_COLUMN = MAX_CELLS
};

enum role {
    ROLE_UNDECIDED,
    ROLE_NUMBERS,
    ROLE_NAMES,
    ROLE_WORDS,
    ROLE_NONE, /* the times, and what is passed over without a warning */
};

struct survey_column {
    struct span heading, first; /* the first cell that is not unknown */
    enum role role;
    size_t numbers, words;
    bool number_first, varies, has_decimal_point, has_decimal_comma;
    bool is_slot;   /* it is headed by a part of the day, */
    int start, end; /* from and to these seconds */
};

/* Rows of one kind that are left out. */
struct asides {
    size_t count, first_at;
};

static inline void set_aside(struct asides *asides, size_t at)
{
    if (asides->count++ == 0)
        asides->first_at = at;
}

struct survey {
    struct sheet *sheet;
    struct span text, header; /* which is empty if there is none */
    char delimiter;
    size_t rows_at;

    uint32_t width;
    struct survey_column columns[MAX_CELLS + 1];

    /* Columns. All but `date` may be NO_COLUMN. */
    uint32_t date, clock, start_date, start_clock, first_slot;
    bool counts_days;     /* as a spreadsheet does */
    bool has_periods;     /* a cell has both a start and an end */
    bool is_paired_blind; /* no heading says that two dates are such */
    bool may_hide_names;  /* some numbers tell apart rows of one time */

    struct asides totals, remarks, repeats;
    const char *other_header; /* a remark that would head other columns */

    uint32_t run; /* the sources of each name */
    bool has_decimal_point, has_decimal_comma, has_value_heading; /* of those */
    uint32_t name_count;
    size_t named_rows[MAX_SOURCES]; /* the first with each name */
    struct csv_record record;       /* the row at hand */
};

/* Finds the delimiter, the header, the first row and the column of times. */
int survey_find_block(struct survey *survey, struct error *err);

/* survey_when.c. The first chooses the columns of times by the row at hand,
 * which `rest` follows. The second reads that row's time, and its length. */
int survey_choose_times(struct survey *survey, struct span rest,
                        struct error *err);
int survey_read_time(const struct survey *survey, struct sheet_row *row,
                     struct error *err);

/* As cell_time_parse(), and of a period its start. */
bool survey_time(const struct survey *survey, struct span cell,
                 struct cell_time *out);

/* Lists the rows that are samples, and counts what each column holds. */
int survey_read_rows(struct survey *survey, size_t from, struct error *err);

/* Tells numbers from names and other words, and numbers the rows' names. */
int survey_class_columns(struct survey *survey, struct error *err);

/* Settles the zone, and the order of the dates. Makes each row a sample. */
int survey_settle_times(struct survey *survey, struct error *err);

/* Makes a source of each name and column of numbers, and joins the samples of
 * one time. */
int survey_pivot(struct survey *survey, struct error *err);

/* False for words. */
static inline bool survey_number(const struct survey *survey, struct span cell,
                                 struct cell_number *out)
{
    const char *unknown = survey->sheet->options.unknown;

    return cell_number_parse(
        unknown && span_is(cell, unknown) ? span_of("-") : cell, out);
}

static inline char survey_lead(const struct survey *survey)
{
    const char *dates = survey->sheet->options.dates;

    return *(dates ? dates : "");
}

/* Makes a row the one at hand. */
static inline void survey_visit(struct survey *survey, size_t row)
{
    struct span rest =
        span_from(survey->text, sheet_row(survey->sheet, row)->at);

    csv_next(&rest, survey->delimiter, true, &survey->record);
}

/* A refusal that more rows could mend. */
#define survey_doubt(survey, err, ...)                                         \
    ((survey)->sheet->open = true, error_set(err, EINVAL, __VA_ARGS__))

static inline int survey_refuse_rivals(struct survey *survey, uint32_t a,
                                       uint32_t b, struct error *err)
{
    return survey_doubt(survey, err,
                        "columns %u and %u both hold times; name the one to "
                        "use, as in data,times=%u.csv, or a date and a time of "
                        "day, as in times=1+2",
                        MIN(a, b) + 1, MAX(a, b) + 1, MIN(a, b) + 1);
}
