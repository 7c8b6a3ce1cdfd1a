/* sheet.h: a table of samples, as people and spreadsheets save it.
 *
 * Rows are read as their lines arrive. What one row leaves open, the others
 * may settle: whether 01/02 is in January, and whether 1,500 is above 2. So a
 * sheet has samples only once it is settled. A zeroed sheet is empty. */
#pragma once

#include "fs/formats/table/cell_time.h"
#include "fs/formats/table/sheet_layout.h"
#include "store/base/encoding.h"
#include "store/base/value.h"

enum {
    MAX_SHEET_VALUES = 10000000
};

/* A column of values. */
struct sheet_column {
    uint32_t cell;                  /* its place in a row */
    char name[MAX_SOURCE_NAME + 1]; /* its heading as a source's name, or "" */
    bool used;                      /* it has a known value */
    bool for_notes, has_notes;      /* by its heading; by its cells */
};

struct sheet_row {
    usec times[DATE_ORDERS]; /* 0 if impossible in that order */
    size_t at;               /* in the text */
    bool empty;              /* it has no known value */
};

struct sheet_sample {
    usec time;
    size_t row;
};

/* All that is read from the text. */
struct sheet_content {
    bool has_layout;
    struct sheet_layout layout;
    size_t read;      /* bytes */
    bool provisional; /* a line was read before its end had come */

    uint32_t column_count;
    struct sheet_column *columns;
    size_t row_count;
    struct buf rows;   /* struct sheet_row */
    struct buf values; /* struct value, a row at a time */

    bool doubtful_clock; /* its heading does not say that it is a time */
    size_t totals_count, first_totals_at; /* of rows that were left out */

    struct buf doubts; /* numbers like 1,500 */
    bool has_decimal_point, has_decimal_comma, has_dotted_dates;

    /* Once settled: in order of time, each time once, and ending with a row
     * that is not empty. */
    size_t sample_count;
    struct sheet_sample *samples;
};

struct sheet {
    struct buf text; /* UTF-8, or any code page */
    bool is_utf16;
    struct utf16 utf16;
    size_t size; /* as it was written */
    struct sheet_content content;
};

/* The next bytes. A refusal is final. */
int sheet_feed(struct sheet *sheet, const char *data, size_t size,
               struct error *err);

/* Takes the text so far for the whole. More may be fed afterwards. */
int sheet_settle(struct sheet *sheet, struct error *err);

void sheet_free(struct sheet *sheet); /* fits AUTO() */

/* Whether there is text after the last line end. */
bool sheet_ends_in_mid_line(const struct sheet *sheet);

static inline const struct sheet_row *sheet_row(const struct sheet *sheet,
                                                size_t row)
{
    return (const struct sheet_row *)(void *)sheet->content.rows.data + row;
}

static inline struct value *sheet_values(const struct sheet *sheet, size_t row)
{
    return (struct value *)(void *)sheet->content.values.data +
           row * sheet->content.column_count;
}

/* The number of the line that holds an offset, from 1. Slow. */
size_t sheet_line(const struct sheet *sheet, size_t at);

/* ---- Between sheet.c and sheet_settle.c ---- */

struct sheet_doubt {
    size_t value; /* its index */
    size_t at, length;
    char mark;
};

/* Reads the last line too, though it may have no end. */
int sheet_read_all(struct sheet *sheet, struct error *err);
