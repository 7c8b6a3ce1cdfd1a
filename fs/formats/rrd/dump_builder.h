/* dump_builder.h: the meaning of a dump's elements, and the image that they add
 * up to. A zeroed builder is empty. */
#pragma once

#include "store/base/span.h"
#include "store/series/image.h"

/* The elements that hold others. */
enum dump_place {
    IN_NOTHING,
    IN_RRD,
    IN_DS,
    IN_RRA,
    IN_PARAMS,
    IN_CDP_PREP,
    IN_CDP, /* a <ds> in <cdp_prep> */
    IN_DATABASE,
    IN_ROW,
};

struct dump_builder {
    struct definition *definition; /* unsealed */
    usec last_update;
    struct buf source_states;      /* struct source_state */
    struct buf cells;              /* struct open_cell, archive by archive */
    struct buf rows[MAX_ARCHIVES]; /* doubles, oldest first */
    uint64_t row_bytes;            /* in all of them */
    struct buf enclosure;

    /* What is being read. */
    struct source source;
    struct source_state source_state;
    struct archive archive;
    struct open_cell cell;
    uint32_t values;           /* in the row */
    uint32_t seen[IN_ROW + 1]; /* in each place, a bit for each tag */

    struct image *image; /* once </rrd> has been read */
};

int dump_builder_enter(struct dump_builder *builder, enum dump_place place,
                       struct error *err);

/* An element with text, inside `place`. */
int dump_builder_set(struct dump_builder *builder, enum dump_place place,
                     const char *tag, struct span text, struct error *err);

int dump_builder_leave(struct dump_builder *builder, enum dump_place place,
                       struct error *err);

void dump_builder_free(struct dump_builder *builder);
