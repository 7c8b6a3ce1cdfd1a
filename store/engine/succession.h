/* succession.h: for a process that takes a store over from another. */
#pragma once

#include "store/store.h"

/* ---- Doing each thing once ---- */

/* Lies in memory that outlives its process, and tells a successor how many of a
 * writer's numbered lines or documents have been dealt with. */
struct store_receipt {
    uint64_t done, doing;
    uint64_t position; /* in the journal, of the record of `doing`; or 0 */
    bool of_documents; /* which take effect by replacing a metric */
};

/* These go around the calls, on one thread, that may store that one. Each
 * sample of a run is a line, and counts as done once it is taken. */
void store_receipt_begin(struct store_receipt *receipt, uint64_t number);
void store_receipt_end(struct store_receipt *receipt, bool is_done);

/* Whether a death has cut a line short that may or may not have been stored. */
static inline bool store_receipt_in_doubt(const struct store_receipt *receipt)
{
    return receipt->position != 0 && receipt->doing > receipt->done;
}

/* Decides on it. That must be done before the store is opened again. */
int store_journal_end(struct io *io, uint64_t *out, struct error *err);
void store_receipt_settle(struct store_receipt *receipt, uint64_t journal_end);

/* ---- Directories by id ---- */

/* Of the directories that there are now. */
struct store_index;

struct store_index *store_index_new(struct store *store); /* or NULL */

void store_index_freep(struct store_index **index);

/* A reference, to a removed directory if none has that id; NULL without memory.
 */
struct node *store_index_find(const struct store_index *index, uint64_t id);

/* ---- What is only in memory ---- */

/* Writes the metrics of mode `ram` and `none` to a file, when nothing changes
 * them any more. */
int store_bequeath(struct store *store, int fd, struct error *err);

/* Takes them up again, before anything else uses the store. */
int store_inherit(struct store *store, int fd, struct error *err);

size_t store_count_mode(struct store *store, enum storage_mode mode);
