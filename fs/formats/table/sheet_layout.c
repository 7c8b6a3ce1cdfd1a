/* A table may have titles above it, and may lack a header. The first row with
 * a time and a number, under any delimiter, settles the layout. Only rows of
 * words are passed over on the way there: a row with a number in it may be a
 * mistyped sample, so the samples start with it and it gets its refusal. */
#include "fs/formats/table/sheet_layout.h"

#include "fs/formats/table/cell_number.h"
#include "fs/formats/table/cell_time.h"
#include "fs/formats/table/cell_word.h"
#include "store/base/cleanup.h"

enum {
    MAX_TITLE_ROWS = 200
};

/* What the cells of a row look like. Each column may be NO_COLUMN. */
struct looks {
    uint32_t time_column, clock_column, named_time_column;
    uint32_t numbers, words;
};

/* The state of the search under one delimiter. Offsets are into the text. */
struct search {
    struct sheet_layout layout;
    struct span rest;
    uint32_t named_time_column; /* of a header that has one, or NO_COLUMN */
    bool has_stray;             /* layout.rows_at is at a row with a number */
};

static bool is_time(struct span cell)
{
    struct cell_time time;
    struct error ignored;

    return cell.length && cell_time_parse(cell, &time, &ignored) == 0;
}

/* A large value can pass for epoch seconds, so a date goes before it. */
static uint32_t find_time(const struct csv_record *record)
{
    uint32_t epoch = NO_COLUMN;

    for (uint32_t i = 0; i < record->count; i++) {
        if (!is_time(record->cells[i]))
            continue;
        if (!cell_is_number(record->cells[i]))
            return i;
        if (epoch == NO_COLUMN)
            epoch = i;
    }
    return epoch;
}

static struct looks look_at(const struct csv_record *record)
{
    struct looks looks = { find_time(record), NO_COLUMN, NO_COLUMN, 0, 0 };

    for (uint32_t i = record->count; i-- > 0;) {
        const struct span cell = record->cells[i];

        if (i == looks.time_column || !cell.length)
            continue;
        if (cell_is_number(cell))
            looks.numbers++;
        else if (cell_is_time_of_day(cell))
            looks.clock_column = i;
        else
            looks.words++;
        if (cell_names_time(cell))
            looks.named_time_column = i;
    }
    return looks;
}

static bool is_sample(const struct search *search, const struct looks *looks)
{
    const bool timed = looks->time_column != NO_COLUMN;

    if (search->layout.delimiter == ' ') /* any sentence has such cells */
        return looks->time_column == 0 && looks->numbers && !looks->words;
    if (search->named_time_column != NO_COLUMN)
        return looks->numbers ||
               looks->time_column == search->named_time_column;
    return timed && looks->numbers;
}

static void settle(struct search *search, const struct csv_record *record,
                   const struct looks *looks, size_t at)
{
    struct sheet_layout *layout = &search->layout;
    const uint32_t named = search->named_time_column;

    layout->clock_column = looks->clock_column;
    layout->time_column = looks->time_column;
    if (named != NO_COLUMN && named != looks->clock_column)
        layout->time_column = named;
    if (layout->time_column == NO_COLUMN)
        layout->time_column = named;
    if (!layout->header_length)
        layout->cell_count = record->count;
    if (!search->has_stray)
        layout->rows_at = at;
}

static bool is_named_header(const struct csv_record *record,
                            const struct looks *looks)
{
    return looks->named_time_column != NO_COLUMN &&
           looks->time_column == NO_COLUMN && csv_filled_cells(record) > 1;
}

static void pass_over(struct search *search, const struct csv_record *record,
                      const struct looks *looks, size_t at)
{
    const bool named = is_named_header(record, looks);
    /* A title has no cell beside it. */
    const bool wide = csv_filled_cells(record) > (record->cells[0].length > 0);

    if (!named && (looks->numbers || looks->time_column != NO_COLUMN)) {
        if (wide && search->layout.delimiter != ' ' && !search->has_stray) {
            search->layout.rows_at = at;
            search->has_stray = true;
        }
    } else if (named || (wide && search->named_time_column == NO_COLUMN)) {
        search->layout.header_at = at;
        search->layout.header_length = record->line.length;
        search->layout.cell_count = record->count;
        search->named_time_column =
            named ? looks->named_time_column : NO_COLUMN;
        search->has_stray = false;
    }
}

/* gnuplot's tables have their header in a comment, and a header looks like one
 * if its first column, the rows' numbers, is headed "#". */
static void read_comment(struct search *search, struct span text,
                         struct span comment, struct csv_record *record)
{
    if (!csv_next(&comment, search->layout.delimiter, true, record))
        return;

    const struct looks looks = look_at(record);
    const uint32_t first = record->cells[0].length == 0;
    if (is_named_header(record, &looks) && looks.named_time_column == first)
        pass_over(search, record, &looks,
                  (size_t)(record->line.text - text.text));
}

/* True once the search has come to a sample. */
static bool advance(struct search *search, struct span text, bool final,
                    struct csv_record *record, size_t *at)
{
    for (unsigned rows = 0; rows < 2 * MAX_TITLE_ROWS; rows++) { /* CR and LF */
        *at = text.length - search->rest.length;
        if (!csv_next(&search->rest, search->layout.delimiter, final, record))
            return false;

        struct span comment;
        if (csv_is_comment(record, &comment)) {
            read_comment(search, text, comment, record);
            continue;
        }

        const struct looks looks = look_at(record);
        if (looks.named_time_column == NO_COLUMN && is_sample(search, &looks)) {
            settle(search, record, &looks, *at);
            return true;
        }
        pass_over(search, record, &looks, *at);
    }
    *at = SIZE_MAX;
    return false;
}

int sheet_layout_find(struct span text, bool final, struct sheet_layout *out,
                      struct error *err)
{
    AUTO_FREE struct csv_record *record = malloc(sizeof *record);
    size_t earliest = SIZE_MAX;
    bool given_up = final;

    if (!record)
        return error_no_memory(err);
    /* On a tie the earlier wins: beside a semicolon, a comma is decimal. */
    for (const char *delimiter = "\t;,| "; *delimiter; delimiter++) {
        struct search search = { .layout.delimiter = *delimiter,
                                 .rest = text,
                                 .named_time_column = NO_COLUMN };
        size_t at;

        if (advance(&search, text, final, record, &at) && at < earliest) {
            earliest = at;
            *out = search.layout;
        }
        given_up |= at == SIZE_MAX;
    }
    if (earliest != SIZE_MAX || !given_up)
        return earliest != SIZE_MAX;
    return error_set(err, EINVAL,
                     "no row has both a time and a number; a table has rows "
                     "like 2026-12-25 10:00,0.42 or 1798192800,0.42");
}
