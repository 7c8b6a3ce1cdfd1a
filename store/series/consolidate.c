/* consolidate.c: from a sample to the rates of the steps that it closes.
 *
 * Terms. The *interval* is the time since the last update. A source's *amount*
 * is its rate times the interval: what a counter gained, or a gauge's value
 * times the seconds. Amounts are spread evenly over their interval, summed
 * within a step, and divided by the seconds of the step that are known.
 *
 * The order of the arithmetic, and each rounding to whole seconds, is
 * RRDtool's. An imported archive goes on as it would have only while that stays
 * so: see docs/consolidation.md before tidying a formula. */
#include "store/series/consolidate.h"

#include "store/base/inlining.h"
#include "store/series/forecast.h"
#include "store/series/rows.h"

enum {
    /* A first gap has no others to be judged by. It passes for the rhythm if a
     * daily job could have left it. */
    FIRST_GAP_MOST = 24 * 60 * 60 * 5 / 2
};

/* One sample on its way. */
struct update {
    const struct definition *definition;
    struct state *state;
    struct ring *rings;
    double now;
    double interval;
    double auto_heartbeat;
    bool smooth;
};

/* A stretch of time that ends `after` seconds past the last of its steps. */
struct stretch {
    double seconds, before, after;
    int64_t first_step, steps;
};

static double heartbeat_of(const struct update *update,
                           const struct source *source)
{
    return source->heartbeat == HEARTBEAT_AUTO ? update->auto_heartbeat
                                               : source->heartbeat;
}

/* Counts the gap among the last five before judging it by them, so that a job
 * which slows down loses two gaps, and a new job none. Returns the heartbeat,
 * or for a short gap the least that it can be. */
static uint32_t learn_gap(const struct definition *definition,
                          struct state *state, usec gap)
{
    const int64_t seconds = (gap + USEC_PER_SECOND - 1) / USEC_PER_SECOND;
    const bool first = state->gaps[0] == 0;
    const bool doubtful = first && seconds > FIRST_GAP_MOST;
    const uint32_t earlier =
        doubtful ? state_auto_heartbeat(definition, state) : 0;

    if (state->sampled) {
        for (size_t i = STATE_GAPS - 1; i > 0; i--)
            state->gaps[i] = state->gaps[i - 1];
        state->gaps[0] = seconds < UINT32_MAX ? (uint32_t)seconds : UINT32_MAX;
    }
    if (seconds <= AUTO_HEARTBEAT_LEAST)
        return AUTO_HEARTBEAT_LEAST;
    return doubtful ? earlier : state_auto_heartbeat(definition, state);
}

/* A counter that fell has wrapped: at 32 bits if that can explain it. */
static double counter_gain(uint64_t old, uint64_t new)
{
    const uint64_t gain = new - old;

    if (new < old && old - new <= UINT32_MAX)
        return (uint32_t)gain;
    return (double)gain;
}

static double magnitude_gain(uint64_t old, uint64_t new)
{
    return new >= old ? (double)(new - old) : -(double)(old - new);
}

/* For readings with a sign, a point or an exponent. They are whole, unless they
 * were imported or taken under another type. */
OUT_OF_LINE double unusual_gain(enum source_type type, struct value old,
                                struct value new)
{
    const struct value from = value_whole(old);
    const struct value to = value_whole(new);

    if (from.kind == VALUE_DECIMAL && to.kind == VALUE_DECIMAL &&
        from.negative == to.negative) {
        if (type == SOURCE_COUNTER && !to.negative)
            return counter_gain(from.digits, to.digits);
        return to.negative ? magnitude_gain(to.digits, from.digits)
                           : magnitude_gain(from.digits, to.digits);
    }
    const double gain = value_to_double(new) - value_to_double(old);

    if (!isfinite(gain))
        return NAN;
    if (type == SOURCE_COUNTER && gain < 0)
        return gain + (gain > -0x1p32 ? 0x1p32 : 0x1p64);
    return gain;
}

/* What a source of any type but a gauge gained from `old` to `new`. */
SPECIALIZED double gain_of(enum source_type type, const struct value *old,
                           const struct value *new)
{
    if (value_is_natural(old) && value_is_natural(new)) {
        if (type == SOURCE_COUNTER)
            return counter_gain(old->digits, new->digits);
        if (type == SOURCE_DERIVE)
            return magnitude_gain(old->digits, new->digits);
    }
    const double to = value_to_double(*new);

    if (type == SOURCE_ABSOLUTE)
        return to;
    if (type == SOURCE_COUNTER || type == SOURCE_DERIVE)
        return unusual_gain(type, *old, *new);
    const double from = value_to_double(*old);
    const bool reset = (to > 0 && to < from) || (to < 0 && to > from);

    return type == SOURCE_DCOUNTER && reset ? NAN : to - from;
}

double consolidate_rate(enum source_type type, struct value old,
                        struct value new, double seconds)
{
    return type == SOURCE_GAUGE ? value_to_double(new)
                                : gain_of(type, &old, &new) / seconds;
}

static void warn(const struct source *source, double rate, double interval,
                 double heartbeat, struct sample_outcome *outcome)
{
    if (isnan(rate) || outcome->warning != WARNING_NONE)
        return;
    if (interval > heartbeat) {
        outcome->warning = WARNING_GAP;
        outcome->amount = interval;
        outcome->limit = heartbeat;
    } else {
        outcome->warning = rate < source->min ? WARNING_BELOW : WARNING_ABOVE;
        outcome->amount = rate;
        outcome->limit = rate < source->min ? source->min : source->max;
    }
    memcpy(outcome->source, source->name, sizeof outcome->source);
}

void consolidate_warn_outside(const struct source *source, double rate,
                              struct sample_outcome *outcome)
{
    warn(source, rate, 0, 0, outcome);
}

static bool is_outside(const struct source *source, double rate)
{
    return rate < source->min || rate > source->max;
}

/* Gives each source its amount, rate and last value. Returns whether some rate
 * is outside its limits. */
static bool measure(const struct update *update, const struct value *inputs,
                    double *amounts)
{
    const struct source *source = update->definition->sources;
    struct source_state *open = update->state->sources;
    const double *end = amounts + update->definition->source_count;
    const double interval = update->interval;
    bool outside = false;

    for (; amounts < end; amounts++, source++, open++) {
        double rate;

        if (source->type == SOURCE_GAUGE) {
            rate = value_to_double(*inputs);
            *amounts = rate * interval;
        } else if (source->type != SOURCE_COMPUTE) {
            *amounts = gain_of(source->type, &open->last, inputs);
            rate = *amounts / interval;
        } else {
            *amounts = NAN;
            continue;
        }
        if (is_outside(source, rate))
            outside = true;
        open->rate = rate;
        open->last = *inputs++;
    }
    return outside;
}

/* Makes unknown the amounts that came too late or are outside their limits. */
OUT_OF_LINE void reject(const struct update *update, double *amounts,
                        struct sample_outcome *outcome)
{
    for (uint32_t i = 0; i < update->definition->source_count; i++) {
        const struct source *source = &update->definition->sources[i];
        struct source_state *open = &update->state->sources[i];
        const double heartbeat = heartbeat_of(update, source);
        const bool outside = is_outside(source, open->rate);

        if (source->type == SOURCE_COMPUTE ||
            (!outside && update->interval <= heartbeat))
            continue;
        warn(source, open->rate, update->interval, heartbeat, outcome);
        amounts[i] = NAN;
        /* A gauge that is late still tells how things stand now. */
        if (outside || source->type != SOURCE_GAUGE)
            open->rate = NAN;
    }
}

static void compute(const struct update *update, double *rates)
{
    const struct definition *definition = update->definition;

    for (uint32_t i = 0; i < definition->source_count; i++)
        if (definition->sources[i].type == SOURCE_COMPUTE)
            rates[i] = nan_canonical(formula_evaluate(
                &definition->sources[i].formula, rates, update->now));
}

OUT_OF_LINE void compute_latest(const struct update *update)
{
    struct source_state *sources = update->state->sources;
    const uint32_t width = update->definition->source_count;
    double rates[MAX_SOURCES];

    for (uint32_t i = 0; i < width; i++)
        rates[i] = sources[i].rate;
    compute(update, rates);
    for (uint32_t i = 0; i < width; i++)
        sources[i].rate = rates[i];
}

static void add_to_open_step(const struct update *update, const double *amounts)
{
    struct source_state *open = update->state->sources;
    const uint32_t width = update->definition->source_count;

    for (uint32_t i = 0; i < width; i++, open++) {
        if (isnan(amounts[i]))
            open->unknown_seconds += (uint32_t)update->interval;
        else
            open->sum = isnan(open->sum) ? amounts[i] : open->sum + amounts[i];
    }
}

/* All the steps of a stretch get one rate; what is left opens the next. The
 * rates take the place of the amounts. */
SPECIALIZED void close_steps(struct update *update, struct stretch stretch,
                             double *amounts)
{
    const struct definition *definition = update->definition;
    struct source_state *open = update->state->sources;
    const uint32_t width = definition->source_count;
    const uint32_t half_step = definition->step / 2;
    const double length = (double)(stretch.steps * definition->step);
    double *rates = amounts;
    struct step_run run = { stretch.first_step, stretch.steps, rates, true };

    for (uint32_t i = 0; i < width; i++, open++) {
        const uint32_t unknown = open->unknown_seconds;
        double known = length;
        double sum = open->sum;

        if (unknown > 0)
            known = unknown > half_step ? NAN : known - unknown;
        if (isnan(amounts[i])) {
            const bool late =
                stretch.seconds > heartbeat_of(update, &definition->sources[i]);

            known = late ? NAN : known - stretch.before;
            open->sum = NAN;
            open->unknown_seconds = (uint32_t)stretch.after;
        } else {
            const double rate = amounts[i] / stretch.seconds;

            sum = (isnan(sum) ? 0 : sum) + rate * stretch.before;
            open->sum = rate * stretch.after;
            open->unknown_seconds = 0;
        }
        rates[i] = sum / known;
        if (isnan(rates[i])) {
            rates[i] = nan_canonical(NAN);
            run.all_known = false;
        }
    }
    if (definition->input_count != width) {
        compute(update, rates);
        run.all_known = false;
    }
    rows_advance(definition, update->state, &run, update->rings);
    if (definition->has_forecasts)
        update->smooth |=
            forecast_advance(definition, update->state, &run, update->rings);
}

/* RRDtool drops the fraction of a second here, which moves that much of an
 * amount into the following steps. A metric whose heartbeats are all auto has
 * no like in RRDtool to agree with, and is spared that. */
static double rest_of_step(const struct definition *definition, double before)
{
    const int64_t seconds = (int64_t)before;
    const double rest = remainder_of(seconds, definition->step);

    return definition->has_fixed_heartbeats ? rest
                                            : rest + (before - (double)seconds);
}

/* A step that was begun earlier holds other amounts too, so it closes by
 * itself, ahead of the whole steps. Takes its part off the stretch. */
OUT_OF_LINE void close_begun_step(struct update *update,
                                  struct stretch *stretch, double *amounts)
{
    const uint32_t width = update->definition->source_count;
    const double rest = rest_of_step(update->definition, stretch->before);
    double shares[MAX_SOURCES];

    if (rest == 0)
        return;
    for (uint32_t i = 0; i < width; i++) {
        shares[i] = amounts[i] * rest / stretch->seconds;
        amounts[i] -= shares[i];
    }
    close_steps(update,
                (struct stretch){ .seconds = rest,
                                  .before = rest,
                                  .first_step = stretch->first_step,
                                  .steps = 1 },
                shares);
    stretch->seconds -= rest;
    stretch->before -= rest;
    stretch->first_step++;
    stretch->steps--;
}

static double fraction_of(int64_t microseconds)
{
    return microseconds ? (double)microseconds / 1e6 : 0;
}

static struct stretch stretch_between(usec from, usec to, uint32_t step)
{
    const int64_t begin = from / USEC_PER_SECOND;
    const int64_t end = to / USEC_PER_SECOND;
    const int64_t begin_rest = from % USEC_PER_SECOND;
    const int64_t end_rest = to % USEC_PER_SECOND;
    const int64_t first_step = quotient(begin, step);
    const int64_t open_step = quotient(end, step);
    const int64_t boundary = open_step * step;

    return (struct stretch){
        .seconds = (double)(end - begin) + fraction_of(end_rest - begin_rest),
        .before = (double)(boundary - begin) - fraction_of(begin_rest),
        .after = (double)(end - boundary) + fraction_of(end_rest),
        .first_step = first_step,
        .steps = open_step - first_step,
    };
}

void consolidate_apply(const struct definition *definition, struct state *state,
                       usec time, const struct value *inputs,
                       struct ring *rings, struct sample_outcome *outcome)
{
    /* Unknown time counts in whole seconds, so a fraction in the start would
     * pass for a reading of zero. */
    const usec from = state->sampled
                          ? state->last_update
                          : SECONDS(usec_seconds(state->last_update));
    struct stretch stretch = stretch_between(from, time, definition->step);
    struct update update = {
        .definition = definition,
        .state = state,
        .rings = rings,
        .now = (double)usec_seconds(time),
        .interval = stretch.seconds,
        .auto_heartbeat = learn_gap(definition, state, time - from),
    };
    double amounts[MAX_SOURCES];

    if (measure(&update, inputs, amounts) ||
        update.interval > definition->least_heartbeat)
        reject(&update, amounts, outcome);
    if (definition->input_count != definition->source_count)
        compute_latest(&update);
    if (stretch.steps > 1)
        close_begun_step(&update, &stretch, amounts);
    if (stretch.steps > 0)
        close_steps(&update, stretch, amounts);
    else
        add_to_open_step(&update, amounts);
    if (update.smooth)
        forecast_smooth(definition, state);
    state->last_update = time;
    state->sampled = true;
}
