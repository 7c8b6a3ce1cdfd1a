/* Words are names if they say which series a row belongs to. Their heading may
 * show that, or else that they tell apart rows of one time. */
#include <xxhash.h>

#include "fs/formats/table/survey.h"
#include "store/base/text.h"

static enum role role_of(const struct survey *survey, uint32_t i)
{
    const struct survey_column *column = &survey->columns[i];
    const struct sheet_options *options = &survey->sheet->options;

    if (heading_listed(options->names, column->heading, i))
        return ROLE_NAMES;
    /* pandas and R put an index without a heading before the time, and Zabbix
     * keeps the time's fraction apart. */
    if (heading_listed(options->skip, column->heading, i) ||
        (span_is(column->heading, "ns") &&
         span_is(survey->columns[survey->date].heading, "clock")) ||
        (survey->header.length &&
         (!column->heading.length || span_is(column->heading, "#")) &&
         i < survey->date) ||
        (!column->first.length && heading_is(column->heading, SAYS_NOTES)))
        return ROLE_NONE;
    if (column->number_first || column->numbers >= column->words ||
        (column->numbers && heading_is(column->heading, SAYS_VALUE)))
        return ROLE_NUMBERS;
    return ROLE_WORDS;
}

static uint64_t name_with(struct survey *survey, size_t row, uint32_t column)
{
    const uint64_t name = sheet_row(survey->sheet, row)->name;

    if (column == NO_COLUMN)
        return name;
    survey_visit(survey, row);

    const struct span cell = csv_cell(&survey->record, column);
    if (text_is_ascii(cell))
        return XXH64(cell.text, cell.length, name);

    AUTO(buf_free) struct buf composed = { 0 };

    text_normalize(cell, G_NORMALIZE_NFC, &composed);
    return XXH64(composed.data, composed.size, name);
}

static void take_names(struct survey *survey, uint32_t column)
{
    survey->columns[column].role = ROLE_NAMES;
    survey->sheet->has_names = true;
    for (size_t row = 0; row < survey->sheet->row_count; row++)
        sheet_row(survey->sheet, row)->name = name_with(survey, row, column);
}

/* How many rows repeat the names of another, were `column` among the names;
 * with `timed`, also its time. */
static size_t count_repeats(struct survey *survey, uint32_t column, bool timed,
                            uint64_t *keys)
{
    const size_t count = survey->sheet->row_count;
    size_t repeats = 0;

    for (size_t row = 0; row < count; row++) {
        const usec *readings = sheet_row(survey->sheet, row)->time.readings;

        keys[row] = name_with(survey, row, column) +
                    (timed ? (uint64_t)readings[!readings[0]] : 0);
    }
    qsort(keys, count, sizeof *keys, by_number);
    for (size_t i = 1; i < count; i++)
        repeats += keys[i] == keys[i - 1];
    return repeats;
}

/* Whether it varies among few values, as names do. */
static bool may_name(struct survey *survey, uint32_t i, uint64_t *keys)
{
    const struct survey_column *column = &survey->columns[i];
    struct cell_time time;

    if (column->role == ROLE_NUMBERS
            ? !heading_is(column->heading, SAYS_NAME) &&
                  !heading_is_id(column->heading)
            : column->role != ROLE_WORDS)
        return false;
    return column->varies && !heading_is(column->heading, SAYS_NOTES) &&
           !cell_time_parse(column->first, 0, &time) &&
           cell_time_of_day(column->first) < 0 &&
           2 * count_repeats(survey, i, false, keys) >=
               survey->sheet->row_count;
}

static bool numbers_part_rows(struct survey *survey, uint64_t *keys)
{
    uint32_t count = 0, parting = 0;

    for (uint32_t i = 0; i < survey->width; i++) {
        if (survey->columns[i].role != ROLE_NUMBERS)
            continue;
        count++;
        parting += !parting && !survey->columns[i].has_decimal_point &&
                   2 * count_repeats(survey, i, false, keys) >=
                       survey->sheet->row_count &&
                   count_repeats(survey, i, true, keys) == 0;
    }
    return parting && count > 1;
}

/* Takes the column that parts most rows of one time, while one parts many. */
static void find_names(struct survey *survey, uint64_t *keys)
{
    const size_t many = survey->sheet->row_count / 10;
    size_t repeats = count_repeats(survey, NO_COLUMN, true, keys);

    while (repeats > many) {
        uint32_t best = NO_COLUMN;

        repeats -= many;
        for (uint32_t i = 0; i < survey->width; i++) {
            const size_t left = may_name(survey, i, keys)
                                    ? count_repeats(survey, i, true, keys)
                                    : repeats;

            best = left < repeats ? i : best;
            repeats = MIN(left, repeats);
        }
        if (best == NO_COLUMN) {
            survey->may_hide_names = numbers_part_rows(survey, keys);
            return;
        }
        take_names(survey, best);
    }
}

static int guess_names(struct survey *survey, struct error *err)
{
    AUTO_FREE uint64_t *keys = malloc(survey->sheet->row_count * sizeof *keys);
    bool nameless = false; /* the values' heading does not say what they are */

    if (!keys)
        return error_no_memory(err);
    for (uint32_t i = 0; i < survey->width; i++)
        nameless |= survey->columns[i].role == ROLE_NUMBERS &&
                    heading_is(survey->columns[i].heading, SAYS_VALUE);
    for (uint32_t i = 0; i < survey->width; i++) {
        const struct survey_column *column = &survey->columns[i];
        const bool is_id = column->role != ROLE_NONE &&
                           !survey->sheet->options.events &&
                           heading_is_id(column->heading);

        survey->sheet->open |= is_id && !survey->sheet->ended;
        if ((column->role == ROLE_WORDS && (column->varies || nameless) &&
             heading_has(column->heading, SAYS_NAME)) ||
            (is_id && !survey->sheet->has_names && may_name(survey, i, keys))) {
            take_names(survey, i);
            nameless = false;
        }
    }
    if (!survey->sheet->options.events)
        find_names(survey, keys);

    /* Before the values stands what they are of; after them, what about. */
    for (uint32_t i = 0; i < survey->width && !survey->sheet->has_names &&
                         survey->columns[i].role != ROLE_NUMBERS;
         i++)
        if (may_name(survey, i, keys))
            return survey_doubt(survey, err,
                                "the words in column %u may name several "
                                "series; write to data,names=%u.csv if they "
                                "do, and to data,skip=%u.csv if not",
                                i + 1, i + 1, i + 1);
    return 0;
}

static int number_names(struct survey *survey, struct error *err)
{
    g_autoptr(GHashTable) numbers =
        g_hash_table_new_full(g_int64_hash, g_int64_equal, free, NULL);

    for (size_t n = 0; n < survey->sheet->row_count; n++) {
        uint64_t *name = &sheet_row(survey->sheet, n)->name;
        size_t *first = g_hash_table_lookup(numbers, name);

        if (!first && survey->name_count == MAX_SOURCES)
            return error_set(err, EFBIG,
                             "a table has at most %d names; split it, or name "
                             "their column, as in data,names=2.csv",
                             MAX_SOURCES);
        if (!first) {
            first = &survey->named_rows[survey->name_count++];
            *first = n;
            g_hash_table_insert(numbers, g_memdup2(name, sizeof *name), first);
        }
        *name = (uint64_t)(first - survey->named_rows);
    }
    return 0;
}

int survey_class_columns(struct survey *survey, struct error *err)
{
    struct sheet *sheet = survey->sheet;

    if (sheet->row_count == 0)
        return survey_doubt(survey, err, "the table has no values");
    for (uint32_t i = 0; i < survey->width; i++) {
        struct survey_column *column = &survey->columns[i];

        if (column->role == ROLE_UNDECIDED)
            column->role = role_of(survey, i);
        if (column->role == ROLE_NAMES)
            take_names(survey, i);
        /* Later rows may show that it holds names, or mostly words. */
        sheet->open |= column->words && !column->number_first &&
                       column->role != ROLE_NONE &&
                       !heading_is(column->heading, SAYS_NOTES);
    }
    if (survey->sheet->options.names && !sheet->has_names)
        return error_set(err, EINVAL, "names=%s: there is no such column",
                         survey->sheet->options.names);
    if (!sheet->has_names && guess_names(survey, err) < 0)
        return error_result(err);
    return number_names(survey, err);
}
