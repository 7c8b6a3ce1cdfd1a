/* rows.c: the open row of a plain archive.
 *
 * A run of steps either stays inside the open row, or finishes it. Then that
 * row is the cell's *primary* value, the rows that lie wholly inside the run
 * are its *secondary* value, and the steps left over begin the next open row.
 */
#include "store/series/rows.h"

/* For loops that are compiled once for each function, with no test of it
 * inside. */
#define SPECIALIZED static inline __attribute__((always_inline))

/* What a row holds before any step is known. */
SPECIALIZED double neutral(enum function function)
{
    switch (function) {
    case FUNCTION_AVERAGE:
        return 0;
    case FUNCTION_MIN:
        return INFINITY;
    case FUNCTION_MAX:
        return -INFINITY;
    default:
        return NAN;
    }
}

/* Takes `steps` steps of a known rate into a value, which may be NaN. */
SPECIALIZED double fold(enum function function, double value, double rate,
                        double steps)
{
    switch (function) {
    case FUNCTION_AVERAGE:
        return isnan(value) ? rate * steps : value + rate * steps;
    case FUNCTION_MIN:
        return value < rate ? value : rate;
    case FUNCTION_MAX:
        return value > rate ? value : rate;
    default:
        return rate;
    }
}

SPECIALIZED void extend_row(enum function function, struct open_cell *cells,
                            uint32_t width, const double *rates, uint32_t steps)
{
    for (uint32_t i = 0; i < width; i++) {
        if (isnan(rates[i]))
            cells[i].unknown_steps += steps;
        else
            cells[i].value = fold(function, cells[i].value, rates[i], steps);
    }
}

/* `missing` steps finish the open row, and `left_over` begin the next. */
SPECIALIZED void finish_row(enum function function,
                            const struct archive *archive,
                            struct open_cell *cells, uint32_t width,
                            const double *rates, uint32_t missing,
                            uint32_t left_over)
{
    const double steps = archive->steps;
    const double tolerated = steps * archive->xff;

    for (uint32_t i = 0; i < width; i++) {
        struct open_cell *cell = &cells[i];
        const double rate = rates[i];
        const bool known = !isnan(rate);
        const double unknown = cell->unknown_steps + (known ? 0 : missing);
        double row = isnan(cell->value) ? neutral(function) : cell->value;

        if (known || function == FUNCTION_LAST)
            row = fold(function, row, rate, missing);
        if (function == FUNCTION_AVERAGE)
            row /= steps - unknown;
        cell->primary = nan_canonical(unknown > tolerated ? NAN : row);
        cell->secondary = rate;
        cell->unknown_steps = known ? 0 : left_over;
        cell->value = known && left_over > 0
                          ? fold(function, NAN, rate, left_over)
                          : neutral(function);
    }
}

void rows_push(const struct archive *archive, const struct open_cell *cells,
               uint32_t width, int64_t newest, int64_t due, struct ring *ring)
{
    if (ring->capacity == 0)
        return;
    int64_t n = newest + 1 - (due < archive->rows ? due : archive->rows);
    double *row = ring_push(ring, width, n);

    for (uint32_t i = 0; i < width; i++)
        row[i] = cells[i].primary;
    while (n < newest) {
        row = ring_push(ring, width, ++n);
        for (uint32_t i = 0; i < width; i++)
            row[i] = cells[i].secondary;
    }
}

SPECIALIZED void advance_wide(enum function function,
                              const struct archive *archive,
                              struct open_cell *cells, uint32_t width,
                              const struct step_run *run, struct ring *ring)
{
    const uint32_t steps = archive->steps;
    const int64_t finished = quotient(run->first, steps);
    const uint32_t missing = (uint32_t)((finished + 1) * steps - run->first);

    if (run->count < missing) {
        extend_row(function, cells, width, run->rates, (uint32_t)run->count);
        return;
    }
    const int64_t beyond = run->count - missing;
    const int64_t whole = beyond < steps ? 0 : quotient(beyond, steps);

    finish_row(function, archive, cells, width, run->rates, missing,
               (uint32_t)(beyond - whole * steps));
    rows_push(archive, cells, width, finished + 1 + whole, 1 + whole, ring);
}

/* A row of one step is its rate, whatever the function. */
static void advance_narrow(const struct archive *archive,
                           struct open_cell *cells, uint32_t width,
                           const struct step_run *run, struct ring *ring)
{
    for (uint32_t i = 0; i < width; i++)
        cells[i].primary = run->rates[i];
    for (uint32_t i = 0; run->count > 1 && i < width; i++)
        cells[i].secondary = run->rates[i];
    rows_push(archive, cells, width, run->first + run->count, run->count, ring);
}

bool rows_advance(const struct definition *definition, struct state *state,
                  const struct step_run *run, struct ring *rings)
{
    const uint32_t width = definition->source_count;
    bool others = false;

    for (uint32_t a = 0; a < definition->archive_count; a++) {
        const struct archive *archive = &definition->archives[a];
        struct open_cell *cells = state->archives[a].cells;
        struct ring *ring = &rings[a];

        if (!function_is_plain(archive->function))
            others = true;
        else if (archive->steps == 1)
            advance_narrow(archive, cells, width, run, ring);
        else if (archive->function == FUNCTION_AVERAGE)
            advance_wide(FUNCTION_AVERAGE, archive, cells, width, run, ring);
        else if (archive->function == FUNCTION_MIN)
            advance_wide(FUNCTION_MIN, archive, cells, width, run, ring);
        else if (archive->function == FUNCTION_MAX)
            advance_wide(FUNCTION_MAX, archive, cells, width, run, ring);
        else
            advance_wide(FUNCTION_LAST, archive, cells, width, run, ring);
    }
    return others;
}
