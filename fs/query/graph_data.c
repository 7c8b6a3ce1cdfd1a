/* Selecting and gathering must ask the same questions, so both take them from
 * one agenda, which depends only on the definition and the last update. */
#include "fs/query/graph_data.h"

#include <math.h>
#include <sys/param.h>

#include "store/base/cleanup.h"
#include "store/series/events.h"

enum question {
    ASK_ROWS,
    ASK_MINIMA,
    ASK_MAXIMA,
    ASK_PREDICTIONS,
    ASK_DEVIATIONS,
    ASK_FAILURES,
    QUESTION_COUNT,
};

struct agenda {
    const struct definition *definition;
    usec last_update;
    bool asked[QUESTION_COUNT];
    struct query queries[QUESTION_COUNT];
};

/* The first archive with that function, or -1. */
static int find_archive(const struct definition *definition,
                        enum function function)
{
    for (uint32_t i = 0; i < definition->archive_count; i++)
        if (definition->archives[i].function == function)
            return (int)i;
    return -1;
}

/* When the oldest row of an archive begins. */
static usec reach_of(const struct definition *definition, uint32_t archive,
                     usec last_update)
{
    const int64_t row = row_oldest(definition, archive, last_update) - 1;

    return row < 0 ? 0 : SECONDS(row * row_seconds(definition, archive));
}

/* So that ten years of a metric that keeps a day cost a day. Calendar rows are
 * few, and may begin before the range. */
static void narrow_to_archive(const struct agenda *agenda,
                              const struct plan *plan, struct query *query)
{
    const usec shift = SECONDS(query->shift);

    if ((!plan->grid.period || !shift) && !agenda->definition->has_events)
        query->end = MIN(query->end, agenda->last_update + shift);
    if (plan->archive < 0)
        query->start = query->end;
    else if (!plan->grid.period)
        query->start =
            MAX(query->start,
                shift + reach_of(agenda->definition, (uint32_t)plan->archive,
                                 agenda->last_update));
    query->end = MAX(query->end, query->start);
}

/* Takes in the row that the window ends within. Returns the archive, or -1. */
static int ask(struct agenda *agenda, enum question question,
               struct query query, const struct window *window)
{
    struct plan plan = { .archive = -1 };
    struct error ignored; /* fetching the rows says it again */

    query.has_start = query.has_end = true;
    query.start = window->start;
    query.end = window->end;
    const bool planned = plan_query(&query, window->end, agenda->definition,
                                    agenda->last_update, &plan, &ignored) == 0;

    if (planned) {
        query.function = plan.function;
        query.end = SECONDS(grid_end(
            &plan.grid, grid_row(&plan.grid, usec_seconds(query.end) - 1) + 1));
        narrow_to_archive(agenda, &plan, &query);
    }
    agenda->queries[question] = query;
    agenda->asked[question] = planned || question == ASK_ROWS;
    return plan.archive;
}

/* An archive that is kept as it is, whatever step the query gives. */
static void ask_beside(struct agenda *agenda, enum question question,
                       enum function function, const struct window *window)
{
    struct query query = agenda->queries[ASK_ROWS];

    query.function = function;
    query.has_function = true;
    query.grid = (struct grid){ 0 };
    if (function == FUNCTION_FAILURES)
        query.scale = 0;
    if (find_archive(agenda->definition, function) >= 0)
        ask(agenda, question, query, window);
}

/* A median of medians is no median, so each column is one row of events. */
static int64_t step_of_columns(int64_t narrowest, const struct window *window)
{
    static const int64_t round_steps[] = { 10,    30,    60,    120,  300,
                                           600,   900,   1800,  3600, 7200,
                                           10800, 21600, 43200, 86400 };
    const int64_t least =
        usec_seconds(window->end - window->start) / MAX(window->columns, 1) + 1;
    const int64_t step = (least + narrowest - 1) / narrowest * narrowest;

    for (size_t i = 0; step > narrowest && i < COUNT_OF(round_steps); i++)
        if (round_steps[i] >= step && round_steps[i] % narrowest == 0)
            return round_steps[i];
    return step;
}

/* Without a cf: the median in a band, unless only the counts are to be seen. */
static void ask_of_events(struct agenda *agenda, struct query query,
                          uint32_t archive, const struct window *window,
                          bool varies)
{
    const bool shows_band = !query.has_function && varies;

    if (!query.grid.step && !query.shift)
        query.grid.step =
            step_of_columns(row_seconds(agenda->definition, archive), window);
    if (!query.has_function) {
        query.sum = !varies;
        query.events =
            (struct event_function){ varies ? FIGURE_PERCENTILE : FIGURE_COUNT,
                                     50 };
    }
    ask(agenda, ASK_ROWS, query, window);
    if (!shows_band)
        return;
    query.events.percent = GRAPH_BAND_LOW;
    ask(agenda, ASK_MINIMA, query, window);
    query.events.percent = GRAPH_BAND_HIGH;
    ask(agenda, ASK_MAXIMA, query, window);
}

/* Whether some source has percentiles, and events of more than one value. */
static bool events_vary(const struct image *image, const struct query *query)
{
    const struct definition *definition = image->definition;

    for (uint32_t i = 0; definition->has_events && i < definition->source_count;
         i++) {
        const struct source *source = &definition->sources[i];
        double all[TALLY_PLAIN_CELLS] = { NAN };

        for (uint32_t a = 0; a < definition->archive_count; a++) {
            const struct ring *ring = &image->rings[a];

            for (int64_t n = ring->first; n < ring->first + ring->count; n++)
                if (!tally_is_lost(events_tally(image, a, i, n)))
                    tally_merge(all, false, events_tally(image, a, i, n),
                                false);
            tally_merge(all, false,
                        events_tally(image, a, i,
                                     events_row(definition, a,
                                                image->state->last_update)),
                        false);
        }
        if (source->percentiles && query_wants_source(query, source->name) &&
            all[TALLY_MIN] < all[TALLY_MAX])
            return true;
    }
    return false;
}

static void make_agenda(struct agenda *agenda, const struct query *query,
                        const struct window *window,
                        const struct definition *definition, usec last_update,
                        bool varies)
{
    *agenda =
        (struct agenda){ .definition = definition, .last_update = last_update };
    const int archive = ask(agenda, ASK_ROWS, *query, window);
    const struct query *rows = &agenda->queries[ASK_ROWS];

    if (archive >= 0 && definition->has_events)
        ask_of_events(agenda, *query, (uint32_t)archive, window, varies);
    if (archive < 0 || definition->has_events || rows->sum ||
        !function_is_plain(rows->function) ||
        (rows->grid.period && rows->shift))
        return;
    if (rows->function == FUNCTION_AVERAGE &&
        (rows->grid.step || definition->archives[archive].steps > 1)) {
        ask_beside(agenda, ASK_MINIMA, FUNCTION_MIN, window);
        ask_beside(agenda, ASK_MAXIMA, FUNCTION_MAX, window);
    }
    ask_beside(agenda, ASK_PREDICTIONS, FUNCTION_MHWPREDICT, window);
    ask_beside(agenda, ASK_PREDICTIONS, FUNCTION_HWPREDICT, window);
    ask_beside(agenda, ASK_DEVIATIONS, FUNCTION_DEVPREDICT, window);
    ask_beside(agenda, ASK_FAILURES, FUNCTION_FAILURES, window);
}

static bool shows_samples(const struct agenda *agenda)
{
    const struct query *rows = &agenda->queries[ASK_ROWS];

    return !agenda->definition->has_events && !rows->sum && !rows->shift &&
           function_is_plain(rows->function);
}

/* Once it has shrunk, an elastic window may be served by other archives. */
static void select_later_half(const struct window *window,
                              const struct definition *definition,
                              struct selection *selection)
{
    const int64_t half = usec_seconds(window->start / 2 + window->end / 2);

    for (uint32_t i = 0; i < definition->archive_count; i++) {
        const int64_t seconds = row_seconds(definition, i);
        struct row_range *rows = &selection->rows[i];

        if (rows->last < rows->first &&
            !function_is_seasonal(definition->archives[i].function))
            *rows =
                (struct row_range){ half / seconds,
                                    usec_seconds(window->end) / seconds + 1 };
    }
}

struct picture {
    const struct query *query;
    const struct window *window;
};

static int select_rows(void *context, const struct definition *definition,
                       const struct state *state, struct selection *selection,
                       struct error *err)
{
    const struct picture *picture = context;
    const struct window *window = picture->window;
    struct agenda agenda;

    make_agenda(&agenda, picture->query, window, definition, state->last_update,
                false);
    for (size_t i = 0; i < QUESTION_COUNT; i++)
        if (agenda.asked[i] &&
            fetch_select(&agenda.queries[i], window->end, definition, state,
                         selection, err) < 0)
            return error_result(err);
    if (window->elastic)
        select_later_half(window, definition, selection);
    if (shows_samples(&agenda)) {
        selection->samples_start = window->start;
        selection->samples_end = window->end;
    }
    return 0;
}

/* When the first row that holds anything ends, or else the window. */
static usec first_known_row(const struct image *image, uint32_t archive,
                            const struct window *window)
{
    const uint32_t width = image->definition->row_cells;
    const struct ring *ring = &image->rings[archive];
    const int64_t seconds = row_seconds(image->definition, archive);
    const int64_t first = usec_seconds(window->start) / seconds + 1;

    for (int64_t n = first > ring->first ? first : ring->first;
         n < ring->first + ring->count; n++)
        for (uint32_t i = 0; i < width; i++)
            if (!isnan(ring_row(ring, width, n)[i]))
                return SECONDS(n * seconds);
    return window->end;
}

/* Starts the window with the first thing known, which is the row that ends
 * first or the first exact sample. */
static void shrink(struct window *window, const struct image *image)
{
    const struct definition *definition = image->definition;
    struct cursor samples = sample_log_cursor(&image->samples);
    usec end = image->samples.count ? (usec)get_u64(&samples) : window->end;
    usec start = end - SECONDS(1);

    for (uint32_t i = 0; i < definition->archive_count; i++) {
        if (!function_is_plain(definition->archives[i].function))
            continue;
        const usec row_end = first_known_row(image, i, window);

        if (row_end < end) {
            end = row_end;
            start = end - SECONDS(row_seconds(definition, i));
        }
    }
    if (definition->has_events) /* the open row shows too */
        start =
            MIN(start, image->state->last_update - SECONDS(definition->step));
    if (start > window->start / 2 + window->end / 2 && image->state->sampled)
        window->start = start;
}

int graph_data_gather(const struct query *query, struct graph_data *out,
                      struct error *err)
{
    struct window *window = &out->window;
    const struct image *image = out->image;
    const struct definition *definition = image->definition;
    const int failures = find_archive(definition, FUNCTION_FAILURES);
    struct table *const tables[QUESTION_COUNT] = {
        &out->rows,        &out->minima,     &out->maxima,
        &out->predictions, &out->deviations, &out->failures,
    };
    struct agenda agenda;

    if (window->elastic)
        shrink(window, image);
    make_agenda(&agenda, query, window, definition, image->state->last_update,
                events_vary(image, query));
    out->scale = query->scale != 0 ? query->scale : 1;
    out->with_samples = shows_samples(&agenda);
    out->below = out->above = 2; /* as RRDtool has them, unless tuned */
    if (failures >= 0) {
        out->below = definition->archives[failures].delta_negative;
        out->above = definition->archives[failures].delta_positive;
    }
    for (size_t i = 0; i < QUESTION_COUNT; i++)
        if (agenda.asked[i] && fetch_table(&agenda.queries[i], window->end,
                                           image, tables[i], err) < 0)
            return error_result(err);
    return 0;
}

int graph_data_read(const struct render_request *request,
                    struct graph_data *out, struct error *err)
{
    struct picture picture = { request->query, &out->window };

    if (store_read(request->service->store, request->node, select_rows,
                   &picture, &out->image, err) < 0)
        return error_result(err);
    return graph_data_gather(request->query, out, err);
}

void graph_data_free(struct graph_data *data)
{
    image_free(data->image);
    table_free(&data->rows);
    table_free(&data->minima);
    table_free(&data->maxima);
    table_free(&data->predictions);
    table_free(&data->deviations);
    table_free(&data->failures);
}
