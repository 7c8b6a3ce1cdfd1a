/* rrd_layout.h: where each thing lies in an RRD file, on any machine.
 *
 * An RRD file is C structs as one machine's compiler laid them out. In order:
 * the header; a record for each source; one for each archive; the time; a
 * state for each source; a cell for each archive and, within it, source; one
 * pointer for each archive; and each archive's rows, a double for each source.
 *
 * A *word* is a C long. A *slot* is 8 bytes that hold a double, or a word in
 * their first bytes. Strings are padded with NULs. */
#pragma once

#include "store/series/state.h"

#define RRD_MAGIC "RRD" /* with its NUL, at offset 0 */
#define RRD_COOKIE 8.642135e130

/* In the header's last slot, which RRDtool leaves alone, this says that an
 * enclosure follows the rows. */
#define RRD_ENCLOSURE_MARK "+events"

/* Sizes, and offsets within a record, that are the same on every machine. */
enum {
    RRD_VERSION_AT = 4, /* "0003" */
    RRD_SLOT = 8,
    RRD_SLOTS = 10,
    RRD_NAME_SIZE = 20, /* of a source, a type or a function, with its NUL */

    RRD_SOURCE_TYPE_AT = 20,
    RRD_SOURCE_HEARTBEAT_AT = 40, /* a word */
    RRD_SOURCE_MIN_AT = 48,
    RRD_SOURCE_MAX_AT = 56,
    RRD_SOURCE_FORMULA_AT = 40, /* tokens, in place of those three */
    RRD_SOURCE_SIZE = 120,

    RRD_TOKEN_OPERAND_AT = 2, /* 16 bits; the code is the first byte */
    RRD_TOKEN_SIZE = 4,

    RRD_STATE_TEXT_SIZE = 30,  /* the last reading, at 0, with its NUL */
    RRD_STATE_UNKNOWN_AT = 32, /* a word */
    RRD_STATE_SUM_AT = 40,
    RRD_STATE_SIZE = 112,

    RRD_CELL_SIZE = RRD_SLOTS * RRD_SLOT,

    RRD_PERIOD_SLOT = 4, /* a predictor's parameter, a double, in no dump */
};

struct rrd_machine {
    bool big_endian;
    uint8_t word_size; /* 4 or 8 */
    uint8_t alignment; /* of a double: 4 on 32-bit x86, else 8 */
    uint8_t time_size; /* 4 or 8 */
};

struct rrd_layout {
    struct rrd_machine machine;

    /* In the header; these and the next group depend on the machine alone. */
    uint32_t cookie_at, source_count_at, archive_count_at, step_at;

    /* In an archive's record, which starts with the function's name. */
    uint32_t archive_rows_at, archive_steps_at, archive_slots_at, archive_size;

    /* In the file. `sources_at` is the size of the header. */
    uint64_t sources_at, archives_at, time_at;
    uint64_t microseconds_at; /* a word; 0 before version 3, which has none */
    uint64_t states_at, cells_at, pointers_at, rows_at;
};

/* What the rrdtool of this host reads. */
struct rrd_machine rrd_this_machine(void);

struct rrd_layout rrd_layout_of(struct rrd_machine machine, unsigned version,
                                uint32_t source_count, uint32_t archive_count);

/* An unsigned integer of `size` bytes, or a double, in the machine's order. */
uint64_t rrd_get_integer(struct rrd_machine machine, const uint8_t *at,
                         unsigned size);
double rrd_get_double(struct rrd_machine machine, const uint8_t *at);
void rrd_put_integer(struct rrd_machine machine, uint8_t *at, unsigned size,
                     uint64_t n);
void rrd_put_double(struct rrd_machine machine, uint8_t *at, double x);

/* One parameter of an archive, or one part of an open cell: its tag in a dump,
 * its slot in a file, and its member of struct archive or struct open_cell. */
struct rrd_field {
    const char *tag; /* NULL ends a list */
    enum {
        RRD_FIELD_REAL,  /* a double */
        RRD_FIELD_COUNT, /* a word in the file, a uint32_t in the struct */
        /* A uint32_t of archive->window bits, newest first: a digit each in a
         * dump, and in a file a byte each from the slot on. */
        RRD_FIELD_HISTORY,
    } kind;
    uint8_t slot;
    uint8_t since_version; /* earlier versions do not have it */
    size_t member;         /* offsetof() */
};

/* Each lists the fields in a dump's order. A cell's begin with its primary and
 * secondary values. */
const struct rrd_field *rrd_archive_fields(enum function function);
const struct rrd_field *rrd_cell_fields(enum function function);

/* `record` is the struct archive or struct open_cell that the field is of. */
double rrd_field_real(const struct rrd_field *field, const void *record);
uint32_t rrd_field_count(const struct rrd_field *field, const void *record);
void rrd_field_set_real(const struct rrd_field *field, void *record, double x);
void rrd_field_set_count(const struct rrd_field *field, void *record,
                         uint32_t n);
