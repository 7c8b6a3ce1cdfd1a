/* One flipped bit, anywhere that the store has written. */
#include <criterion/criterion.h>
#include <math.h>

#include "model.h"
#include "store/base/cleanup.h"
#include "tests/crash/story.h"

enum {
    DEEDS = 220,
    ITEMS = 4,
    SECTOR_CELLS = 62,
};

/* Killed, so that the journal counts too; all is on the platter. */
static struct story *tell_story(uint64_t seed)
{
    struct story *story = story_new(seed, ITEMS);

    cr_assert_eq(story_open(story), 0);
    for (int n = 0; n < DEEDS; n++)
        cr_assert_eq(story_do(story, story_invent(story)), 0, "%s",
                     story->err.text);
    cr_assert_eq(story_do(story, (struct deed){ .kind = DEED_SYNC }), 0);
    /* A full segment has no room to say that it was synced; the next one does.
     */
    for (int i = 0; i < ITEMS; i++)
        if (story->model.items[i].exists)
            cr_assert_eq(
                story_do(story, (struct deed){ .kind = DEED_CHMOD, .item = i }),
                0);
    cr_assert_eq(story_do(story, (struct deed){ .kind = DEED_SYNC }), 0);
    story_kill(story);
    story->disk->io.sync_all(&story->disk->io);
    if (seed % 2)
        sim_disk_lose_power(story->disk);
    return story;
}

/* Is the store the story with that one sample unknown, or else left out? */
static bool is_story_without(const struct story *story, size_t lost,
                             uint64_t digest)
{
    bool found = false;

    for (int left_out = 0; left_out < 2 && !found; left_out++) {
        struct story *other = story_new(0, ITEMS);

        for (size_t i = 0; i < story->count; i++) {
            struct deed deed = story->deeds[i];

            deed.unknown |= i == lost;
            if (i != lost || !left_out)
                story_record(other, deed);
        }
        found = other->digests[other->count] == digest;
        story_free(other);
    }
    return found;
}

static bool lacks_one_sample(const struct story *story, uint64_t digest)
{
    for (size_t i = story->count; i-- > 0;)
        if (story->deeds[i].kind == DEED_SAMPLE &&
            is_story_without(story, i, digest))
            return true;
    return false;
}

static bool trash_has_amended_metric(const struct story *story)
{
    bool amended[ITEMS] = { false }, found = false;

    for (const struct deed *deed = story->deeds;
         deed < story->deeds + story->count; deed++) {
        if (deed->kind == DEED_REMOVE || deed->kind == DEED_REPLACE)
            found |= amended[deed->item];
        if (deed->kind == DEED_REMOVE || deed->kind == DEED_REPLACE ||
            deed->kind == DEED_CREATE)
            amended[deed->item] =
                deed->kind != DEED_REMOVE && deed->number >= MODEL_AMENDED;
    }
    return found;
}

/* A later amendment brings back some of what a lost record did, so such a
 * metric may be between the story with that sample and without. No other may
 * differ. */
static bool one_amended_metric_differs(struct story *story)
{
    unsigned differing = 0;

    for (int i = 0; i < ITEMS; i++) {
        const struct item *item = &story->model.items[i];
        AUTO(image_freep) struct image *image = NULL;

        if (!item->image)
            continue;
        cr_assert_eq(store_read(story->store, story_node(story, i),
                                select_everything, NULL, &image, &story->err),
                     0);
        if (digest_of_image(image) != item->content)
            differing += model_takes_any_order(image->definition) ? 1 : 2;
    }
    return differing == 1 ||
           (differing == 0 && trash_has_amended_metric(story));
}

/* Counts the cells that became unknown. Any other difference fails. */
static unsigned lost_cells(const struct image *image, const struct image *twin)
{
    const uint32_t width = twin->definition->row_cells;
    unsigned lost = 0;

    cr_assert_eq(image->state->last_update, twin->state->last_update);
    for (uint32_t a = 0; a < twin->definition->archive_count; a++) {
        const struct ring *ring = &twin->rings[a];

        for (size_t cell = 0; cell < (size_t)ring->count * width; cell++) {
            const int64_t n = ring->first + (int64_t)(cell / width);
            const double got = image_row(image, a, n)[cell % width];
            const double wanted = image_row(twin, a, n)[cell % width];

            const bool marks_loss = twin->definition->has_events && got == -1;

            cr_assert(isnan(got) || got == wanted || marks_loss,
                      "a wrong number");
            lost += twin->definition->has_events ? marks_loss
                                                 : isnan(got) && !isnan(wanted);
        }
    }
    return lost;
}

/* Returns how many metrics were refused. */
static unsigned compare_metrics(struct story *story)
{
    unsigned refused = 0, lost = 0;

    for (int i = 0; i < ITEMS; i++) {
        AUTO(image_freep) struct image *image = NULL;

        if (!story->model.items[i].image)
            continue;
        const int rc = store_read(story->store, story_node(story, i),
                                  select_everything, NULL, &image, &story->err);
        cr_assert(rc == 0 ||
                  (rc == -EIO && strstr(story->err.text, "damaged")));
        refused += rc < 0;
        lost += rc < 0 ? 0 : lost_cells(image, story->model.items[i].image);
    }
    cr_assert_leq(lost, SECTOR_CELLS);
    return refused;
}

static void assert_repairable(struct story *story)
{
    struct io *io = &story->disk->io;

    cr_assert_leq(compare_metrics(story), 1);
    story_kill(story);
    cr_assert_gt(store_check(io, false, NULL, NULL, &story->err), 0);
    cr_assert_eq(store_check(io, true, NULL, NULL, &story->err), 0);
    cr_assert_eq(store_check(io, false, NULL, NULL, &story->err), 0);
    cr_assert_eq(story_open(story), 0);
    cr_assert_eq(compare_metrics(story), 0);
}

/* In a file whose name starts with `kind`. */
static const char *flip_a_bit(struct story *story, const char *kind)
{
    const char *name;
    uint8_t *sector;

    do
        sector = sim_disk_used_sector(
            story->disk, sim_random(&story->random, 1 << 20), &name);
    while (strncmp(name, kind, strlen(kind)) != 0);
    sector[sim_random(&story->random, SECTOR_BYTES)] ^=
        1U << sim_random(&story->random, 8);
    return name;
}

Test(rot, never_gives_a_wrong_number)
{
    static const char *const kinds[] = { IO_ARCHIVES, "journal", IO_ARCHIVES,
                                         "journal", "names" };
    const unsigned flips = story_size(150, 1250);
    unsigned harmless = 0, gaps = 0, refusals = 0;

    for (unsigned seed = 0; seed < flips; seed++) {
        struct story *story = tell_story(seed);
        const char *name = flip_a_bit(story, kinds[seed % COUNT_OF(kinds)]);
        const char kind = name[0];
        uint64_t digest;

        cr_assert_eq(story_open(story), 0, "seed %u: %s", seed,
                     story->err.text);
        const int rc = story_digest(story, &digest);
        if (rc < 0) {
            cr_assert(rc == -EIO && kind == 'a', "seed %u: %s", seed,
                      story->err.text);
            assert_repairable(story);
            refusals++;
        } else if (digest == story->digests[story->count]) {
            harmless++;
        } else {
            cr_assert(kind == 'j' && (lacks_one_sample(story, digest) ||
                                      one_amended_metric_differs(story)),
                      "seed %u", seed);
            cr_assert_gt(story->damage_reports, 0, "seed %u: a silent loss",
                         seed);
            gaps++;
        }
        story_free(story);
    }
    cr_assert(harmless > 0 && gaps > 0 && refusals > 0);
    cr_log_info("%u harmless, %u lost one sample, %u refused and repaired",
                harmless, gaps, refusals);
}
