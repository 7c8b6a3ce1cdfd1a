/* old.h: reading formats 1 and 2, which differ only in that 2 has more. */
#pragma once

#include "store/disk/metric_file.h"

/* A metric has the file archives/ID, or a cell of a pack: a file that is named
 * FIRST+COUNTxBYTES for the ids that it has, and the size of each cell. */
struct old_place {
    uint64_t first, count, cell_bytes;
    struct file_name name;
};

/* False if a name from IO_ARCHIVES is neither. */
bool old_place_of_name(const char *name, struct old_place *out);

struct old_metric {
    uint64_t id;
    usec until;          /* it is read as if no later sample had come */
    uint64_t earlier;    /* as in its entry */
    struct image *image; /* whole; NULL if nothing is known of it */
    usec changed;
    uint64_t serial; /* the events and amendments that it has had */
    bool floating, is_damaged;
    struct sample_log late; /* exact samples, to count instead of any others */
};

static inline void old_metric_free(struct old_metric *metric)
{
    image_free(metric->image);
    sample_log_free(&metric->late);
}

/* old_file.c. `trusts_spare` unless the journal can make it again: the spare
 * head of a file that young may have reached the disk ahead of its rows. */
int old_file_read(struct io *io, const struct old_place *place,
                  bool trusts_spare, struct old_metric *metric,
                  struct error *err);

/* old_journal.c. Records are given as their type, their size as a varint, and
 * their payload. */
enum old_record_type {
    OLD_RECORD_ENTRIES = 0xf2,
    OLD_RECORD_CREATE,
    OLD_RECORD_SAMPLE,
    OLD_RECORD_EVENT,
    OLD_RECORD_AMENDMENT,
};

/* Applies those of the metric that its file does not have, and then the late
 * samples. */
int old_journal_redo(struct cursor records, struct old_metric *metric,
                     struct error *err);
