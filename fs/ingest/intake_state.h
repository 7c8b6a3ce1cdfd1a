/* intake_state.h: the inside of an intake. What must last from one call to the
 * next has its place in intake_save.c too. */
#pragma once

#include "fs/ingest/dispatch.h"
#include "store/base/encoding.h"

struct intake {
    struct channel channel;
    uint64_t written;
    uint64_t lines;                   /* that have been dealt with */
    struct intake_progress *progress; /* or NULL */
    struct buf unfinished; /* its failure, if any, will refuse the line */
    bool told_cut;
    int deferred; /* the first refusal that no write has reported */
    struct {
        int result; /* 0 unless the last write failed and split a line */
        uint64_t hash;
        usec until;
    } retry;
    struct {
        usec now;
        size_t taken;
        int refusal; /* the first */
        bool began_inside;
    } write; /* the one under way, which outlasts a stop for -EWOULDBLOCK */
    bool stopped;
    bool is_utf16;
    struct utf16 utf16;
    gid_t groups[];
};
