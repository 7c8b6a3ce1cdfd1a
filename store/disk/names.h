/* names.h: the table of all directories, as of the last checkpoint.
 *
 * Each directory has one *entry*: its parent, name, owner and, for a metric,
 * the id of its file. So renaming a tree changes one entry, and no name that a
 * user chose ever reaches the disk's own namespace. An entry fills a sector,
 * which a power cut cannot tear, and the whole table is kept twice. */
#pragma once

#include "store/base/bounds.h"
#include "store/base/ownership.h"
#include "store/disk/format.h"

struct entry {
    uint32_t slot; /* its place in the table */
    uint64_t id;   /* 0: the slot is free */
    uint64_t parent;
    uint64_t file; /* 0: a plain directory */
    struct ownership owner;
    usec modified;
    char name[MAX_NAME + 1];
    uint64_t as_of; /* it reflects the journal before this position */
};

/* All but `as_of`, as in the table and in the journal. */
void entry_encode(const struct entry *entry, struct buf *out);
bool entry_decode(struct cursor *in, struct entry *out);

/* The table's first sector. */
struct names_header {
    uint64_t store_id;
    uint64_t tail; /* the journal is needed from this position on */
    uint64_t next_id;
    uint32_t slots;
};

struct names_content {
    bool found; /* a header; without one, it is zeroed but for `slots` */
    struct names_header header;
    struct entry *entries; /* header.slots of them, to free() */
    uint32_t flawed;       /* sectors that are bad in one copy or both */
    uint32_t lost;         /* in both */
    bool uneven;           /* a checkpoint was cut off between the copies */
};

/* Takes each sector from the copy that has it whole, and later. */
int names_read(struct io *io, struct names_content *out, struct error *err);

/* The header alone: the entries stay NULL. */
int names_read_header(struct io *io, struct names_content *out,
                      struct error *err);

/* Both copies, open. */
struct names {
    struct file copies[2];
};

/* Gives both copies room for `slots` entries. *fell_short says that one had
 * room for fewer than `had`: someone has cut it short or deleted it. */
int names_open(struct io *io, uint32_t slots, uint32_t had, bool *fell_short,
               struct names *out, struct error *err);
void names_close(struct names *names); /* fits AUTO() */

/* `entries` are in order of slot. */
int names_write(const struct names *names, const struct entry *entries,
                size_t count, struct error *err);
int names_write_header(const struct names *names,
                       const struct names_header *header, struct error *err);
int names_sync(const struct names *names, struct error *err);
