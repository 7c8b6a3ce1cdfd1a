/* The killed stores of formats 1 and 2, opened and written to by this version,
 * with a kill, a power cut or a full disk at each call in turn. */
#include <criterion/criterion.h>
#include <xxhash.h>

#include "store/base/cleanup.h"
#include "tests/store/crash/model.h"
#include "tests/store/crash/old_store.h"

#define START SECONDS(1700000000)

enum {
    MOST_INPUTS = 6,
    CHANGES = 8,
};

/* Samples in order, corrections, old samples and ones after a long gap. */
static const struct change {
    const char *path[2];
    int64_t seconds; /* with no path, a checkpoint */
} changes_by_format[][CHANGES] = {
    {
        { { "every", "type" }, 231 },
        { { "every", "forecast" }, 210 },
        { { "young" }, 199 },
        { { "every", "type" }, 150 },
        { { NULL }, 0 },
        { { "every", "type" }, 1000000 },
        { { "young" }, 260 },
        { { NULL }, 0 },
    },
    {
        { { "packed" }, 20 },
        { { "late" }, 1710 },
        { { "events" }, 1690 },
        { { "late" }, 1740 },
        { { NULL }, 0 },
        { { "events" }, 1000000 },
        { { "packed" }, 1000000 },
        { { NULL }, 0 },
    },
    { { { "young" }, 2600000000 } },
};

static unsigned format;
static const struct change *changes;
static uint64_t digests[CHANGES + 1];
static long calls; /* if nothing fails */

static uint64_t digest_of(struct story *story, struct node *node)
{
    struct store_entry entry = { 0 };
    AUTO(image_freep) struct image *image = NULL;
    const int rc = store_read(story->store, node, select_everything, NULL,
                              &image, &story->err);
    uint64_t digest = 0;

    cr_assert(rc == 0 || rc == -ENODATA, "%s", story->err.text);
    if (image)
        digest = XXH3_64bits_withSeed(image->samples.bytes.data,
                                      image->samples.bytes.size,
                                      digest_of_image(image));
    while (store_list(story->store, node, entry.position, &entry, 1)) {
        digest += XXH3_64bits_withSeed(entry.name, strlen(entry.name),
                                       digest_of(story, entry.node));
        node_release(entry.node);
    }
    return digest;
}

static uint64_t digest_of_store(struct story *story)
{
    return digest_of(story, store_root(story->store)) +
           digest_of(story, store_trash(story->store));
}

static int make(struct story *story, const struct change *change)
{
    struct node *node = store_root(story->store);
    struct value values[MOST_INPUTS];
    struct sample_outcome outcome;

    if (!change->path[0])
        return store_checkpoint(story->store, &story->err);
    for (size_t i = 0; i < COUNT_OF(change->path) && change->path[i]; i++) {
        node = store_child(story->store, node, change->path[i],
                           strlen(change->path[i]));
        node_release(node);
    }
    for (size_t i = 0; i < MOST_INPUTS; i++)
        values[i] = value_of_double(42);

    AUTO(definition_releasep)
    const struct definition *definition = store_definition(story->store, node);
    const struct sample sample = { .time = START + SECONDS(change->seconds),
                                   .count = definition->input_count,
                                   .values = values,
                                   .old = OLD_REPLACE };
    const int rc = store_append(story->store, node, &sample, sample.time,
                                &outcome, &story->err);
    return rc < 0 ? rc : store_sync(story->store, &story->err);
}

static void set_up(unsigned wanted)
{
    struct story *story = story_of_old_store(0, format = wanted);

    changes = changes_by_format[format - 1];
    cr_assert_eq(story_open(story), 0, "%s", story->err.text);
    cr_assert_eq(story->damage_reports, 0);
    digests[0] = digest_of_store(story);
    for (size_t i = 0; i < CHANGES; i++) {
        cr_assert_eq(make(story, &changes[i]), 0, "%s", story->err.text);
        digests[i + 1] = digest_of_store(story);
        cr_assert_eq(digests[i + 1] == digests[i], !changes[i].path[0]);
    }
    calls = story->disk->calls;
    cr_log_info("format %u: %ld calls", format, calls);
    story_free(story);
}

/* Returns whether something failed. That change may count or not, and all
 * before it must. */
static bool run(struct story *story, bool loses_power)
{
    struct sim_disk *disk = story->disk;
    const long call = disk->dead_at + disk->full_at;
    int rc = story_open(story);
    size_t done = 0;

    while (rc == 0 && done < CHANGES && (rc = make(story, &changes[done])) == 0)
        done++;
    cr_assert(rc == 0 || !disk->full_at ||
                  strstr(story->err.text, strerror(ENOSPC)),
              "call %ld: %s", call, story->err.text);
    story_kill(story);
    if (loses_power)
        sim_disk_lose_power(disk);
    disk->dead_at = disk->full_at = 0;
    cr_assert_eq(story_open(story), 0, "call %ld: %s", call, story->err.text);

    const uint64_t digest = digest_of_store(story);
    cr_assert(digest == digests[done] ||
                  (rc < 0 && digest == digests[done + 1]),
              "call %ld", call);
    cr_assert_eq(story->damage_reports, 0, "call %ld", call);
    story_kill(story);
    cr_assert_eq(store_check(&disk->io, false, NULL, NULL, &story->err), 0,
                 "call %ld", call);
    story_free(story);
    return rc < 0;
}

enum mishap {
    KILL,
    FULL_DISK,
    POWER_CUT, /* and so on: each loses other sectors */
};

/* Format 2 has many names, and most of its first calls only read those. */
static long stride(unsigned mishap, long back)
{
    if (format == FORMAT_2_LEAPT)
        return story_size(71, 3);
    return format == 1
               ? story_size(mishap == FULL_DISK && back < 400 ? 1 : 7, 1)
               : story_size(11 + (unsigned)back * 2 / 3,
                            1 + (unsigned)back / 400);
}

static void sweep(unsigned mishap)
{
    unsigned failures = 0;

    for (long back = 0; back < calls; back += stride(mishap, back)) {
        const long call = calls - back;
        struct story *story =
            story_of_old_store((uint64_t)call * 1000 + mishap, format);

        *(mishap == FULL_DISK ? &story->disk->full_at : &story->disk->dead_at) =
            call;
        failures += run(story, mishap >= POWER_CUT);
    }
    cr_assert(calls > 100 && failures > 5);
}

Test(upgrade, of_format_1_loses_nothing)
{
    set_up(1);
    for (unsigned mishap = KILL; mishap < POWER_CUT + story_size(1, 29);
         mishap++)
        sweep(mishap);
}

Test(upgrade, of_format_2_loses_nothing)
{
    set_up(2);
    for (unsigned mishap = KILL; mishap < POWER_CUT + story_size(1, 3);
         mishap++)
        sweep(mishap);
}

Test(upgrade, after_a_wrong_clock_loses_nothing)
{
    set_up(FORMAT_2_LEAPT);
    for (unsigned mishap = KILL; mishap < POWER_CUT + story_size(1, 9);
         mishap++)
        sweep(mishap);
}
