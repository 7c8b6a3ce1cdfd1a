#include "store/disk/sector.h"

#include <assert.h>
#include <stddef.h>
#include <sys/param.h>

static_assert(sizeof(struct sector) == SECTOR_BYTES, "disk format");

/* A shared sector gives half of its checksum to the rest of its label. */
enum {
    NUMBER_BITS = 42,
    SKIPPED_BITS = 64 - NUMBER_BITS,

    PLACE_BITS = 6,
    TO_SHIFT = PLACE_BITS,
    EXPENDABLE_SHIFT = 2 * PLACE_BITS,
    PAST_SHIFT = EXPENDABLE_SHIFT + 1,
    CHECK_SHIFT = 32,
    PAST_BITS = SKIPPED_BITS + CHECK_SHIFT - PAST_SHIFT,
};

static uint64_t low_bits(uint64_t word, unsigned count)
{
    return word % (UINT64_C(1) << count);
}

static uint64_t body_checksum(const struct lane *lane,
                              const struct sector *sector)
{
    return checksum(sector, offsetof(struct sector, seal), lane->seed);
}

static uint64_t shared_seal(uint64_t body, uint32_t fields)
{
    const le32 stored = le32_of(fields);

    return checksum(&stored, sizeof stored, body) << CHECK_SHIFT | fields;
}

bool sector_read_label(const struct lane *lane, const struct sector *sector,
                       struct sector_label *out)
{
    const uint64_t body = body_checksum(lane, sector);
    const uint64_t label = le64_get(sector->label);
    const uint64_t seal = le64_get(sector->seal);
    const uint32_t fields = (uint32_t)seal;

    *out = (struct sector_label){ .number = low_bits(label, NUMBER_BITS),
                                  .skipped = label >> NUMBER_BITS };
    if (seal == body)
        return true;
    if (!lane->blank || seal != shared_seal(body, fields))
        return false;

    const uint64_t past =
        (uint64_t)(fields >> PAST_SHIFT) << SKIPPED_BITS | out->skipped;
    out->shared = true;
    out->from = (uint32_t)low_bits(fields, PLACE_BITS);
    out->to = (uint32_t)low_bits(fields >> TO_SHIFT, PLACE_BITS);
    out->expendable = low_bits(fields >> EXPENDABLE_SHIFT, 1);
    out->skipped = past % lane->sectors;
    out->earlier = past - out->skipped + out->number % lane->sectors;
    return out->from <= out->to && out->to <= SECTOR_WORDS;
}

void sector_seal(const struct lane *lane, struct sector *sector,
                 const struct sector_label *label)
{
    const uint64_t skipped =
        MIN(label->skipped, low_bits(UINT64_MAX, SKIPPED_BITS));

    if (!label->shared) {
        sector->label = le64_of(skipped << NUMBER_BITS | label->number);
        sector->seal = le64_of(body_checksum(lane, sector));
        return;
    }
    /* Both pieces lie in one place, and no reader looks back a whole turn. */
    const uint64_t past = label->earlier - label->earlier % lane->sectors +
                          MIN(skipped, lane->sectors - 1);
    const uint32_t fields = (uint32_t)(past >> SKIPPED_BITS) << PAST_SHIFT |
                            (uint32_t)label->expendable << EXPENDABLE_SHIFT |
                            label->to << TO_SHIFT | label->from;

    sector->label = le64_of(past << NUMBER_BITS | label->number);
    sector->seal = le64_of(shared_seal(body_checksum(lane, sector), fields));
}

bool sector_is_zeros(const struct sector *sector)
{
    static const struct sector zeros;

    return memcmp(sector, &zeros, sizeof zeros) == 0;
}

void sector_fill(struct sector *sector, size_t from, size_t to, uint64_t word)
{
    while (from < to)
        sector->words[from++] = le64_of(word);
}

bool sector_show(const struct lane *lane, struct sector *sector,
                 const struct sector_label *label, uint64_t number)
{
    if (number == label->number) {
        if (label->shared) {
            sector_fill(sector, 0, label->from, lane->blank);
            sector_fill(sector, label->to, SECTOR_WORDS, lane->blank);
        }
        return true;
    }
    if (label->shared && number == label->earlier) {
        sector_fill(sector, label->from, label->to, LANE_OVERWRITTEN);
        return false;
    }
    const bool was_blank = label->shared && number > label->earlier;

    sector_fill(sector, 0, SECTOR_WORDS,
                was_blank ? lane->blank : LANE_OVERWRITTEN);
    return was_blank;
}

bool sector_has_room(const struct lane *lane, const struct sector *sector,
                     struct sector_label *label)
{
    uint32_t from = 0, to = SECTOR_WORDS;

    while (to > 0 && le64_get(sector->words[to - 1]) == lane->blank)
        to--;
    while (from < to && le64_get(sector->words[from]) == lane->blank)
        from++;
    label->from = from;
    label->to = to;
    return lane->blank && to - from < SECTOR_WORDS;
}

void sector_share(const struct lane *lane, struct sector *sector,
                  struct sector_label *label, struct sector *old)
{
    struct sector_label was;

    if (sector_is_zeros(old)) {
        label->earlier = label->number % lane->sectors;
        label->shared = label->earlier < label->number;
        return;
    }
    if (!sector_read_label(lane, old, &was))
        return;

    const bool keeps_its_own =
        was.shared &&
        (was.number >= label->number || was.expendable || was.from == was.to);
    const uint64_t earlier = keeps_its_own ? was.earlier : was.number;
    if (earlier >= label->number || (earlier + lane->sectors) >> PAST_BITS != 0)
        return;
    label->shared = true;
    label->earlier = earlier;
    sector_show(lane, old, &was, earlier);
    memcpy(sector->words, old->words, label->from * sizeof(le64));
    memcpy(sector->words + label->to, old->words + label->to,
           (SECTOR_WORDS - label->to) * sizeof(le64));
}
