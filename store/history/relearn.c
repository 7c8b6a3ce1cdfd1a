/* relearn.c: Holt-Winters archives under another definition. */
#include "store/history/transfer.h"

static const struct archive *predictor_of(const struct definition *definition,
                                          const struct archive *archive)
{
    while (!function_is_predictor(archive->function))
        archive = &definition->archives[archive->link];
    return archive;
}

/* The same function, in a model of the same kind and period. */
static bool is_alike(const struct definition *a, uint32_t in_a,
                     const struct definition *b, uint32_t in_b)
{
    const struct archive *x = &a->archives[in_a];
    const struct archive *y = &b->archives[in_b];

    if (x->function != y->function ||
        (function_is_seasonal(x->function) && x->rows != y->rows))
        return false;
    x = predictor_of(a, x);
    y = predictor_of(b, y);
    return x->function == y->function &&
           a->archives[x->link].rows == b->archives[y->link].rows;
}

/* Archives that are alike pair off in order. */
int forecast_twin(const struct definition *old, const struct definition *new,
                  uint32_t archive)
{
    uint32_t before = 0;

    if (old->step != new->step)
        return -1;
    for (uint32_t a = 0; a < archive; a++)
        before += is_alike(new, a, new, archive);
    for (uint32_t a = 0; a < old->archive_count; a++)
        if (is_alike(old, a, new, archive) && before-- == 0)
            return (int)a;
    return -1;
}

/* The plain archive of single steps that reaches back furthest, or -1. */
static int find_teacher(const struct definition *definition)
{
    int best = -1;

    for (uint32_t a = 0; a < definition->archive_count; a++) {
        const struct archive *archive = &definition->archives[a];

        if (function_is_plain(archive->function) && archive->steps == 1 &&
            (best < 0 || archive->rows > definition->archives[best].rows))
            best = (int)a;
    }
    return best;
}

/* Makes a Holt-Winters archive as new, with `newest` for its newest row. */
static void unlearn(struct image *image, uint32_t archive,
                    const struct state *fresh, int64_t newest)
{
    const size_t width = image->definition->source_count;
    const uint32_t rows = image->definition->archives[archive].rows;
    struct archive_state *open = &image->state->archives[archive];
    struct ring *ring = &image->rings[archive];

    memcpy(open->cells, fresh->archives[archive].cells,
           width * sizeof *open->cells);
    cells_clear(open->season ? open->season : ring->cells, rows * width);
    open->season_newest = 0;
    ring->first = newest - rows + 1;
}

static void learn(struct image *image, uint32_t teacher,
                  const struct state *fresh)
{
    const struct definition *definition = image->definition;
    const usec last_update = image->state->last_update;
    const int64_t newest = row_newest(definition, teacher, last_update);
    int64_t n = row_oldest(definition, teacher, last_update);

    while (n <= newest && cells_are_unknown(image_row(image, teacher, n),
                                            definition->source_count))
        n++;
    for (uint32_t a = 0; a < definition->archive_count; a++)
        if (!function_is_plain(definition->archives[a].function))
            unlearn(image, a, fresh, n - 1);
    for (; n <= newest; n++) {
        const struct step_run run = { .first = n - 1,
                                      .count = 1,
                                      .rates = image_row(image, teacher, n) };

        if (forecast_advance(definition, image->state, &run, image->rings))
            forecast_smooth(definition, image->state);
    }
}

/* A season's sources share its phase, so those with no origin start anew. */
static void inherit(const struct transfer *transfer, uint32_t from, uint32_t to,
                    const struct state *fresh)
{
    struct image *new = transfer->new;
    const struct archive *archive = &new->definition->archives[to];
    const struct archive_state *old = &transfer->old->state->archives[from];
    struct archive_state *open = &new->state->archives[to];

    unlearn(new, to, fresh,
            row_newest(new->definition, to, new->state->last_update));
    for (uint32_t i = 0; i < new->definition->source_count; i++) {
        if (transfer->heirs[i] != NO_ORIGIN)
            open->cells[i] = old->cells[transfer->heirs[i]];
        if (archive->function == FUNCTION_FAILURES)
            open->cells[i].history &= (1U << archive->window) - 1;
    }
    if (open->season) {
        open->season_newest = old->season_newest;
        open->cells[0].init_flag = old->cells[0].init_flag;
    }
}

/* What a model has learnt cannot be wound back, so then it learns again. */
void transfer_forecasts(const struct transfer *transfer)
{
    const struct definition *new = transfer->new->definition;
    const int teacher = find_teacher(new);
    AUTO_FREE struct state *fresh = state_new(new, 0);
    bool unlearnt = false;

    for (uint32_t a = 0; a < new->archive_count; a++)
        if (!function_is_plain(new->archives[a].function))
            unlearnt |= transfer->rewound || transfer->twins[a] < 0;
    if (unlearnt && teacher >= 0)
        learn(transfer->new, (uint32_t)teacher, fresh);
    for (uint32_t a = 0; a < new->archive_count; a++) {
        const enum function function = new->archives[a].function;
        const int twin = function_is_plain(function) ? -1 : transfer->twins[a];

        if (twin < 0 || (transfer->rewound && function_is_seasonal(function)))
            continue;
        if (!transfer->rewound)
            inherit(transfer, (uint32_t)twin, a, fresh);
        transfer_rows(transfer, (uint32_t)twin, a);
    }
}
