#include "fs/formats/rrd/rrd_layout.h"

#include <stddef.h>

/* rrdfs always has a 64-bit time_t, but the host's rrdtool has the compiler's
 * default, which the build measures. */
#ifndef DEFAULT_TIME_T_SIZE
#define DEFAULT_TIME_T_SIZE sizeof(long)
#endif

enum {
    MAGIC_AND_VERSION_SIZE = 9,
    FIRST_VERSION_WITH_MICROSECONDS = 3,
};

struct rrd_machine rrd_this_machine(void)
{
    struct probe {
        char first;
        double second;
    };

    return (struct rrd_machine){
        .big_endian = BYTE_ORDER == BIG_ENDIAN,
        .word_size = sizeof(long),
        .alignment = offsetof(struct probe, second),
        .time_size = DEFAULT_TIME_T_SIZE,
    };
}

static uint32_t round_up(uint32_t n, uint32_t unit)
{
    return (n + unit - 1) / unit * unit;
}

static uint32_t time_record_size(struct rrd_machine machine, unsigned version)
{
    const uint32_t alignment = machine.time_size < machine.alignment
                                   ? machine.time_size
                                   : machine.alignment;

    if (version < FIRST_VERSION_WITH_MICROSECONDS)
        return machine.time_size;
    return round_up((uint32_t)machine.time_size + machine.word_size, alignment);
}

struct rrd_layout rrd_layout_of(struct rrd_machine machine, unsigned version,
                                uint32_t source_count, uint32_t archive_count)
{
    const uint32_t word = machine.word_size;
    const uint32_t slots = RRD_SLOTS * RRD_SLOT;
    const uint64_t sources = source_count;
    const uint64_t archives = archive_count;
    struct rrd_layout l = { .machine = machine };

    l.cookie_at = round_up(MAGIC_AND_VERSION_SIZE, machine.alignment);
    l.source_count_at = l.cookie_at + RRD_SLOT;
    l.archive_count_at = l.source_count_at + word;
    l.step_at = l.archive_count_at + word;

    l.archive_rows_at = round_up(RRD_NAME_SIZE, word);
    l.archive_steps_at = l.archive_rows_at + word;
    l.archive_slots_at = round_up(l.archive_steps_at + word, machine.alignment);
    l.archive_size = l.archive_slots_at + slots;

    l.sources_at = round_up(l.step_at + word, machine.alignment) + slots;
    l.archives_at = l.sources_at + sources * RRD_SOURCE_SIZE;
    l.time_at = l.archives_at + archives * l.archive_size;
    if (version >= FIRST_VERSION_WITH_MICROSECONDS)
        l.microseconds_at = l.time_at + machine.time_size;
    l.states_at = l.time_at + time_record_size(machine, version);
    l.cells_at = l.states_at + sources * RRD_STATE_SIZE;
    l.pointers_at = l.cells_at + archives * sources * RRD_CELL_SIZE;
    l.rows_at = l.pointers_at + archives * word;
    return l;
}

uint64_t rrd_get_integer(struct rrd_machine machine, const uint8_t *at,
                         unsigned size)
{
    uint64_t n = 0;

    for (unsigned i = 0; i < size; i++)
        n = n << 8 | at[machine.big_endian ? i : size - 1 - i];
    return n;
}

double rrd_get_double(struct rrd_machine machine, const uint8_t *at)
{
    uint64_t bits;

    memcpy(&bits, at, sizeof bits);
    return double_of_bits(machine.big_endian ? be64toh(bits) : le64toh(bits));
}

void rrd_put_integer(struct rrd_machine machine, uint8_t *at, unsigned size,
                     uint64_t n)
{
    for (unsigned i = 0; i < size; i++, n >>= 8)
        at[machine.big_endian ? size - 1 - i : i] = (uint8_t)n;
}

void rrd_put_double(struct rrd_machine machine, uint8_t *at, double x)
{
    rrd_put_integer(machine, at, sizeof x, bits_of_double(x));
}

/* Each list is a row for each field: tag, kind, slot, first version, member. */
#define PARAMETER(member) offsetof(struct archive, member)
#define CELL(member) offsetof(struct open_cell, member)

static const struct rrd_field plain_parameters[] = {
    { "xff", RRD_FIELD_REAL, 0, 1, PARAMETER(xff) },
    { 0 },
};

static const struct rrd_field predictor_parameters[] = {
    { "hw_alpha", RRD_FIELD_REAL, 1, 1, PARAMETER(alpha) },
    { "hw_beta", RRD_FIELD_REAL, 2, 1, PARAMETER(beta) },
    { "dependent_rra_idx", RRD_FIELD_COUNT, 3, 1, PARAMETER(link) },
    { 0 },
};

static const struct rrd_field seasonal_parameters[] = {
    { "seasonal_gamma", RRD_FIELD_REAL, 1, 1, PARAMETER(gamma) },
    { "seasonal_smooth_idx", RRD_FIELD_COUNT, 4, 1,
      PARAMETER(smoothing_index) },
    { "smoothing_window", RRD_FIELD_REAL, 2, 4, PARAMETER(smoothing_window) },
    { "dependent_rra_idx", RRD_FIELD_COUNT, 3, 1, PARAMETER(link) },
    { 0 },
};

static const struct rrd_field deviation_parameters[] = {
    { "dependent_rra_idx", RRD_FIELD_COUNT, 3, 1, PARAMETER(link) },
    { 0 },
};

static const struct rrd_field failures_parameters[] = {
    { "delta_pos", RRD_FIELD_REAL, 1, 1, PARAMETER(delta_positive) },
    { "delta_neg", RRD_FIELD_REAL, 2, 1, PARAMETER(delta_negative) },
    { "window_len", RRD_FIELD_COUNT, 4, 1, PARAMETER(window) },
    { "failure_threshold", RRD_FIELD_COUNT, 5, 1, PARAMETER(threshold) },
    { "dependent_rra_idx", RRD_FIELD_COUNT, 3, 1, PARAMETER(link) },
    { 0 },
};

static const struct rrd_field plain_cell[] = {
    { "primary_value", RRD_FIELD_REAL, 8, 1, CELL(primary) },
    { "secondary_value", RRD_FIELD_REAL, 9, 1, CELL(secondary) },
    { "value", RRD_FIELD_REAL, 0, 1, CELL(value) },
    { "unknown_datapoints", RRD_FIELD_COUNT, 1, 1, CELL(unknown_steps) },
    { 0 },
};

static const struct rrd_field predictor_cell[] = {
    { "primary_value", RRD_FIELD_REAL, 8, 1, CELL(primary) },
    { "secondary_value", RRD_FIELD_REAL, 9, 1, CELL(secondary) },
    { "intercept", RRD_FIELD_REAL, 2, 1, CELL(intercept) },
    { "last_intercept", RRD_FIELD_REAL, 3, 1, CELL(last_intercept) },
    { "slope", RRD_FIELD_REAL, 4, 1, CELL(slope) },
    { "last_slope", RRD_FIELD_REAL, 5, 1, CELL(last_slope) },
    { "nan_count", RRD_FIELD_COUNT, 6, 1, CELL(nan_count) },
    { "last_nan_count", RRD_FIELD_COUNT, 7, 1, CELL(last_nan_count) },
    { 0 },
};

static const struct rrd_field seasonal_cell[] = {
    { "primary_value", RRD_FIELD_REAL, 8, 1, CELL(primary) },
    { "secondary_value", RRD_FIELD_REAL, 9, 1, CELL(secondary) },
    { "seasonal", RRD_FIELD_REAL, 2, 1, CELL(seasonal) },
    { "last_seasonal", RRD_FIELD_REAL, 3, 1, CELL(last_seasonal) },
    { "init_flag", RRD_FIELD_COUNT, 6, 1, CELL(init_flag) },
    { 0 },
};

static const struct rrd_field deviation_cell[] = {
    { "primary_value", RRD_FIELD_REAL, 8, 1, CELL(primary) },
    { "secondary_value", RRD_FIELD_REAL, 9, 1, CELL(secondary) },
    { 0 },
};

static const struct rrd_field failures_cell[] = {
    { "primary_value", RRD_FIELD_REAL, 8, 1, CELL(primary) },
    { "secondary_value", RRD_FIELD_REAL, 9, 1, CELL(secondary) },
    { "history", RRD_FIELD_HISTORY, 0, 1, CELL(history) },
    { 0 },
};

static const struct {
    const struct rrd_field *parameters, *cell;
} fields_of[] = {
    [FUNCTION_AVERAGE] = { plain_parameters, plain_cell },
    [FUNCTION_MIN] = { plain_parameters, plain_cell },
    [FUNCTION_MAX] = { plain_parameters, plain_cell },
    [FUNCTION_LAST] = { plain_parameters, plain_cell },
    [FUNCTION_HWPREDICT] = { predictor_parameters, predictor_cell },
    [FUNCTION_MHWPREDICT] = { predictor_parameters, predictor_cell },
    [FUNCTION_SEASONAL] = { seasonal_parameters, seasonal_cell },
    [FUNCTION_DEVSEASONAL] = { seasonal_parameters, seasonal_cell },
    [FUNCTION_DEVPREDICT] = { deviation_parameters, deviation_cell },
    [FUNCTION_FAILURES] = { failures_parameters, failures_cell },
};

const struct rrd_field *rrd_archive_fields(enum function function)
{
    return fields_of[function].parameters;
}

const struct rrd_field *rrd_cell_fields(enum function function)
{
    return fields_of[function].cell;
}

double rrd_field_real(const struct rrd_field *field, const void *record)
{
    double x;

    memcpy(&x, (const char *)record + field->member, sizeof x);
    return x;
}

uint32_t rrd_field_count(const struct rrd_field *field, const void *record)
{
    uint32_t n;

    memcpy(&n, (const char *)record + field->member, sizeof n);
    return n;
}

void rrd_field_set_real(const struct rrd_field *field, void *record, double x)
{
    memcpy((char *)record + field->member, &x, sizeof x);
}

void rrd_field_set_count(const struct rrd_field *field, void *record,
                         uint32_t n)
{
    memcpy((char *)record + field->member, &n, sizeof n);
}
