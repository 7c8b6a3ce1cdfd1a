/* sector.h: one sector of a lane: a piece of its stream, and a label.
 *
 * A piece that begins or ends with blank words has no use for their room. There
 * its sector keeps the words of the piece that it had before, and is *shared*.
 * So the rows after a gap take the place of just as many earlier ones. */
#pragma once

#include "store/disk/format.h"

enum {
    LANE_PAYLOAD = SECTOR_BYTES - 16,
    SECTOR_WORDS = LANE_PAYLOAD / sizeof(le64),
};

/* As doubles these are NaNs, but never the one that stands for unknown. */
#define LANE_LOST UINT64_MAX
#define LANE_OVERWRITTEN (UINT64_MAX - 1)

struct lane {
    uint64_t offset; /* in the file */
    uint64_t sectors;
    uint64_t seed;  /* ties each sector to its file and lane */
    uint64_t blank; /* what blank words read as; if 0, no sector is shared */
};

struct sector {
    le64 words[SECTOR_WORDS];
    le64 label, seal;
};

struct sector_label {
    uint64_t number;  /* of the piece */
    uint64_t skipped; /* how many pieces just before it were never written */

    /* If shared, the piece has only the words from `from` up to `to`. The rest
     * are those of the piece `earlier`, and any piece in between was blank. */
    bool shared;
    bool expendable; /* the next piece is to keep `earlier`, and not this one */
    uint32_t from, to;
    uint64_t earlier;
};

/* False if the checksum is wrong. */
bool sector_read_label(const struct lane *lane, const struct sector *sector,
                       struct sector_label *out);

void sector_seal(const struct lane *lane, struct sector *sector,
                 const struct sector_label *label);

bool sector_is_zeros(const struct sector *sector);

/* Sets the words from `from` up to `to`. */
void sector_fill(struct sector *sector, size_t from, size_t to, uint64_t word);

/* Makes the words those of piece `number`, which is no later than the label's.
 * False if some of them have been overwritten. */
bool sector_show(const struct lane *lane, struct sector *sector,
                 const struct sector_label *label, uint64_t number);

/* Sets the label's `from` and `to`. True if that leaves any room. */
bool sector_has_room(const struct lane *lane, const struct sector *sector,
                     struct sector_label *label);

/* Fills that room from `old`, the sector as the disk has it, which is spoilt.
 */
void sector_share(const struct lane *lane, struct sector *sector,
                  struct sector_label *label, struct sector *old);
