/* lane.h: the latest part of an endless stream of bytes, in a ring of sectors.
 *
 * Each archive is a lane, and so are the exact samples. The stream is cut into
 * pieces of LANE_PAYLOAD bytes; piece q lies in sector q % sectors, with its
 * number and a checksum. A power cut leaves a sector wholly old or wholly new,
 * so a bad checksum always means damage, never a tear. The number tells a
 * reader whether the sector is of the turn it expects:
 *
 *   the same   the bytes are good;
 *   later      a write whose samples did not survive took the place of the
 *              oldest history: the bytes are *overwritten*;
 *   earlier    a synced write never arrived: that is damage too, unless the
 *              next good sector says that it was *skipped*: then it is blank.
 *
 * So a long run of blank bytes is never written, and what the sectors held
 * before can still be read from them: it is *buried*. See also sector.h.
 *
 * Damaged bytes read as LANE_LOST, and are written back as that when their
 * sector is added to, so a new checksum never blesses them. */
#pragma once

#include "store/disk/sector.h"

/* Sectors to hold any `bytes` consecutive bytes; one more than they fill, so
 * that no sector ever holds two turns. */
static inline uint64_t lane_sectors_for(uint64_t bytes)
{
    return bytes ? (bytes + LANE_PAYLOAD - 1) / LANE_PAYLOAD + 1 : 0;
}

/* Where in the file the sector of that position lies. */
static inline uint64_t lane_locate(const struct lane *lane, uint64_t position)
{
    return lane->offset +
           position / LANE_PAYLOAD % lane->sectors * SECTOR_BYTES;
}

enum {
    LANE_SOME_LOST = 1,
    LANE_SOME_OVERWRITTEN = 2,
    LANE_SOME_BURIED = 4, /* a skipped sector has words of an earlier turn */
};

/* Positions and sizes are multiples of 8. Returns the flags above, or a
 * negative errno; what the disk cannot read is lost, not an error. */
int lane_read(const struct file *file, const struct lane *lane,
              uint64_t position, void *data, size_t size);

/* Positions in a stream, from `start` up to `end`. */
struct lane_span {
    uint64_t start, end;
};

enum {
    LANE_RUN = 64 /* sectors that are moved at once */
};

/* Changes and adds bytes, in order of position. */
struct lane_writer {
    const struct file *file;
    struct lane lane;
    struct lane_span held, wanted;

    /* The caller may set these. Expendable bytes are dropped once they are
     * before `expired`, which leaves their room to an earlier piece. */
    struct lane_span expendable;
    uint64_t expired;
    uint64_t unshared_from; /* a piece */

    uint64_t next;             /* all pieces before it are accounted for */
    uint64_t unused_until;     /* pieces before it find only zeros */
    size_t count;              /* the last is the one being written */
    struct sector_label label; /* of that one */
    bool has_old;
    struct sector old; /* that one, as the disk has it */
    struct sector run[LANE_RUN];
};

/* The lane has `held`, and is to have `wanted`. What is wanted, not held and
 * not put becomes blank. */
void lane_begin(struct lane_writer *writer, const struct file *file,
                struct lane lane, struct lane_span held,
                struct lane_span wanted);

/* Both return 0 or a negative errno. */
int lane_put(struct lane_writer *writer, uint64_t position, const void *data,
             size_t size);
int lane_end(struct lane_writer *writer);
