#include "store/history/timeline.h"

#include <sys/param.h>

uint32_t open_row_steps(const struct image *image, uint32_t archive)
{
    const struct definition *definition = image->definition;

    return (uint32_t)(usec_seconds(image->state->last_update) %
                      row_seconds(definition, archive) / definition->step);
}

double open_row_rate(const struct image *image, uint32_t archive,
                     uint32_t source)
{
    const struct open_cell *cell =
        &image->state->archives[archive].cells[source];
    const uint32_t steps = open_row_steps(image, archive);

    if (cell->unknown_steps >= steps)
        return NAN;
    if (image->definition->archives[archive].function != FUNCTION_AVERAGE)
        return cell->value;
    return cell->value / (steps - cell->unknown_steps);
}

static usec open_step_length(const struct image *image)
{
    return image->state->last_update % SECONDS(image->definition->step);
}

static double open_step_known(const struct image *image, uint32_t source)
{
    return (double)open_step_length(image) / 1e6 -
           image->state->sources[source].unknown_seconds;
}

double open_step_rate(const struct image *image, uint32_t source)
{
    const double known = open_step_known(image, source);

    return known > 0 ? image->state->sources[source].sum / known : NAN;
}

/* Unknown time counts in whole seconds. A fraction left over would pass for a
 * reading of zero, so then the whole step is given up. */
void open_step_forget(struct image *image, uint32_t source)
{
    const usec length = open_step_length(image);
    struct source_state *open = &image->state->sources[source];

    open->sum = NAN;
    open->unknown_seconds = length % USEC_PER_SECOND
                                ? image->definition->step
                                : (uint32_t)usec_seconds(length);
}

void timeline_set_out(struct image *image, const struct value *inputs)
{
    const struct definition *definition = image->definition;

    image->state->sampled = true;
    for (uint32_t i = 0; i < definition->source_count; i++) {
        struct source_state *open = &image->state->sources[i];

        if (definition->sources[i].type == SOURCE_COMPUTE)
            continue;
        open->last = *inputs++;
        if (definition->sources[i].type == SOURCE_GAUGE)
            open->rate = value_to_double(open->last);
        open_step_forget(image, i);
    }
}

static double cell_at(const struct timeline *timeline, uint32_t archive,
                      int64_t n)
{
    const double *row = image_row(timeline->image, archive, n);

    return row ? row[timeline->source] : NAN;
}

static bool is_better(const struct donor *a, const struct donor *b)
{
    return a->faithful != b->faithful ? a->faithful : a->width < b->width;
}

static void add_donor(struct timeline *timeline, struct donor donor)
{
    size_t place = timeline->count;

    if (donor.from >= donor.to)
        return;
    for (; place > 0 && is_better(&donor, &timeline->donors[place - 1]);
         place--)
        timeline->donors[place] = timeline->donors[place - 1];
    timeline->donors[place] = donor;
    timeline->count++;
}

/* An archive speaks from its first known row on: before that it may just be
 * younger than the others, but a gap after it is a true gap. */
static void add_archive(struct timeline *timeline, uint32_t index, bool same,
                        usec until)
{
    const struct image *image = timeline->image;
    const usec width = SECONDS(row_seconds(image->definition, index));
    const usec last_update = image->state->last_update;
    const int64_t newest = until / width;
    int64_t first = image->rings[index].first;
    struct donor donor = { .to = newest * width,
                           .width = width,
                           .faithful = same && width <= timeline->width,
                           .archive = index };

    first = first < 1 ? 1 : first;
    while (first <= newest && isnan(cell_at(timeline, index, first)))
        first++;
    donor.from = (first - 1) * width;
    add_donor(timeline, donor);

    const uint32_t steps = open_row_steps(image, index);
    const struct open_cell *cell =
        &image->state->archives[index].cells[timeline->source];

    donor.value = open_row_rate(image, index, timeline->source);
    if (until < last_update || isnan(donor.value))
        return;
    donor.open = true;
    donor.from = donor.to;
    donor.to += SECONDS((int64_t)steps * image->definition->step);
    donor.share = (double)(steps - cell->unknown_steps) / steps;
    add_donor(timeline, donor);
}

static void add_open_step(struct timeline *timeline)
{
    const struct image *image = timeline->image;
    const usec length = open_step_length(image);

    if (length == 0)
        return;
    add_donor(timeline, (struct donor){
                            .from = image->state->last_update - length,
                            .to = image->state->last_update,
                            .width = SECONDS(image->definition->step),
                            .open = true,
                            .value = open_step_rate(image, timeline->source),
                            .share = open_step_known(image, timeline->source) *
                                     1e6 / (double)length,
                        });
}

/* A wide row is known though the data began in its middle. Where narrower rows
 * reach back before that and show when, nothing is stretched further back. */
static void clip_to_beginning(struct timeline *timeline)
{
    const struct image *image = timeline->image;
    usec first_end = INT64_MAX;
    usec began = 0;

    for (size_t i = 0; i < timeline->count; i++) {
        const struct donor *donor = &timeline->donors[i];
        const usec end = donor->open ? donor->to : donor->from + donor->width;

        first_end = end < first_end ? end : first_end;
    }
    for (size_t i = 0; i < timeline->count; i++) {
        const struct donor *donor = &timeline->donors[i];

        if (!donor->open && donor->from < first_end && donor->from > began &&
            image_row(image, donor->archive, donor->from / donor->width))
            began = donor->from;
    }
    for (size_t i = 0; i < timeline->count; i++)
        if (timeline->donors[i].from < began)
            timeline->donors[i].from = began;
}

/* Where narrow rows begin in the middle of a wider one that is as faithful, all
 * of that one is used: a part of it would not have the value of the whole. */
static void join_at_row_ends(struct timeline *timeline)
{
    for (size_t i = 0; i < timeline->count; i++) {
        struct donor *narrow = &timeline->donors[i];

        for (size_t j = i + 1; j < timeline->count; j++) {
            const struct donor *wide = &timeline->donors[j];
            const usec start = narrow->from - narrow->from % wide->width;
            const usec end = start + wide->width;

            if (wide->faithful && start < narrow->from && wide->from <= start &&
                wide->to > narrow->from) {
                narrow->from = end < wide->to ? end : wide->to;
                break;
            }
        }
    }
}

/* The best first. Averages and last values are rates that stand for their time,
 * but an extreme stands for no other function. */
enum fitness {
    FIT_SAME,
    FIT_STEPS,
    FIT_AVERAGE,
    FIT_LAST,
    UNFIT
};

static enum fitness fitness_of(const struct archive *archive,
                               enum function wanted)
{
    if (archive->function == wanted)
        return FIT_SAME;
    if (archive->steps == 1 && function_is_plain(archive->function))
        return FIT_STEPS;
    if (archive->function == FUNCTION_AVERAGE)
        return FIT_AVERAGE;
    return archive->function == FUNCTION_LAST ? FIT_LAST : UNFIT;
}

void timeline_init(struct timeline *timeline, const struct image *image,
                   uint32_t source, enum function function, int64_t seconds,
                   usec until)
{
    const struct definition *definition = image->definition;

    timeline->image = image;
    timeline->source = source;
    timeline->function = function;
    timeline->width = SECONDS(seconds);
    timeline->widest = NULL;
    timeline->count = 0;
    for (enum fitness fitness = 0; fitness < UNFIT; fitness++)
        for (uint32_t a = 0; a < definition->archive_count; a++)
            if (fitness_of(&definition->archives[a], function) == fitness)
                add_archive(timeline, a, fitness <= FIT_STEPS, until);
    if (until == image->state->last_update)
        add_open_step(timeline);
    clip_to_beginning(timeline);
    join_at_row_ends(timeline);
}

struct tally {
    double sum, known, least, most, last;
};

static void count_in(struct tally *tally, double rate, double seconds)
{
    tally->last = rate;
    if (isnan(rate))
        return;
    tally->sum += rate * seconds;
    tally->known += seconds;
    tally->least = fmin(tally->least, rate);
    tally->most = fmax(tally->most, rate);
}

static void count_donor(const struct timeline *timeline,
                        const struct donor *donor, usec from, usec to,
                        struct tally *tally)
{
    if (donor->open) {
        count_in(tally, donor->value, (double)(to - from) / 1e6 * donor->share);
        return;
    }
    if (timeline->widest)
        *timeline->widest = MAX(
            *timeline->widest,
            definition_resolution(timeline->image->definition, donor->archive,
                                  usec_seconds(from), usec_seconds(to)));
    for (int64_t n = from / donor->width + 1; from < to; n++) {
        const usec end = n * donor->width < to ? n * donor->width : to;

        count_in(tally, cell_at(timeline, donor->archive, n),
                 (double)(end - from) / 1e6);
        from = end;
    }
}

/* The best donor for the time just after `from`, or NULL. Lowers *to to when
 * that may change. */
static const struct donor *donor_after(const struct timeline *timeline,
                                       usec from, usec *to, bool stretch)
{
    for (size_t i = 0; i < timeline->count; i++) {
        const struct donor *donor = &timeline->donors[i];

        if (donor->to <= from || (!stretch && donor->width > timeline->width))
            continue;
        const usec change = donor->from > from ? donor->from : donor->to;

        *to = change < *to ? change : *to;
        if (donor->from <= from)
            return donor;
    }
    return NULL;
}

static double value_of(const struct tally *tally, enum function function)
{
    if (function == FUNCTION_LAST)
        return tally->last;
    if (function == FUNCTION_MAX)
        return tally->most;
    /* One rate throughout comes back as it was, with no rounding. */
    if (function == FUNCTION_MIN || tally->least == tally->most)
        return tally->least;
    return nan_canonical(tally->sum / tally->known);
}

struct digest timeline_digest(const struct timeline *timeline, usec from,
                              usec to, bool stretch)
{
    struct tally tally = { .least = NAN, .most = NAN, .last = NAN };

    while (from < to) {
        usec end = to;
        const struct donor *donor = donor_after(timeline, from, &end, stretch);

        if (donor)
            count_donor(timeline, donor, from, end, &tally);
        else
            tally.last = NAN;
        from = end;
    }
    return (struct digest){ value_of(&tally, timeline->function), tally.known };
}

double timeline_row(const struct timeline *timeline,
                    const struct archive *archive, int64_t n, bool stretch)
{
    const usec width = timeline->width;
    const double seconds = (double)usec_seconds(width);
    const double xff = archive->steps == 1 ? 0.5 : archive->xff;

    if (n < 1)
        return NAN;
    const struct digest digest =
        timeline_digest(timeline, (n - 1) * width, n * width, stretch);

    return seconds - digest.known > seconds * xff ? NAN : digest.value;
}

void timeline_open_row(const struct timeline *timeline,
                       const struct archive *archive, usec last_update,
                       bool stretch, struct open_cell *cell)
{
    const usec step = timeline->width / archive->steps;
    const usec from = last_update - last_update % timeline->width;
    const usec to = last_update - last_update % step;
    const struct digest digest = timeline_digest(timeline, from, to, stretch);
    const double known = round(digest.known / (double)usec_seconds(step));

    cell->unknown_steps = (uint32_t)((to - from) / step - (int64_t)known);
    cell->value = known == 0                              ? NAN
                  : archive->function == FUNCTION_AVERAGE ? digest.value * known
                                                          : digest.value;
}
