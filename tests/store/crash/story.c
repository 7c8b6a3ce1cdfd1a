#include "tests/store/crash/story.h"

#include <stdio.h>

#include "store/base/cleanup.h"
#include "tests/store/crash/model.h"

bool story_in_store;

#define IN_STORE(call)                                                         \
    __extension__({                                                            \
        story_in_store = true;                                                 \
        const int result_ = (call);                                            \
        story_in_store = false;                                                \
        result_;                                                               \
    })

unsigned story_size(unsigned quick, unsigned full)
{
    const char *flag = getenv("RRDFS_TEST_FULL");

    return flag && strcmp(flag, "1") == 0 ? full : quick;
}

struct story *story_new(uint64_t seed, int item_count)
{
    struct story *story = calloc(1, sizeof *story);

    story->disk = sim_disk_new(~seed);
    story->random = seed;
    story->item_count = item_count;
    story->allotment = seed % 3 ? ALLOT_AS_IT_FILLS : ALLOT_IN_FULL;
    story->tail = (uint32_t)(seed % 5 * (seed % 5) * 2);
    story->patience = SECONDS((usec)(seed % 7 / 2) * 200);
    return story;
}

void story_free(struct story *story)
{
    story_kill(story);
    sim_disk_free(story->disk);
    model_clear(&story->model);
    free(story);
}

static void note_report(void *context, const char *line)
{
    struct story *story = context;

    story->journal_was_damaged |= strstr(line, "journal are damaged") != NULL;
}

/* Limits so small that segments turn and writers wait all the time. */
int story_open(struct story *story)
{
    const bool wide = story->item_count > 32;
    struct store_options options = {
        .settings = store_default_settings(),
        .report = note_report,
        .context = story,
        .clock = story->clock,
        .no_threads = true,
        .drops_hidden_rows = true, /* of which the model knows nothing */
        .segment_bytes = wide ? 16384 : 4096,
        .max_segments = 3,
        .max_waiting_bytes = wide ? 60000 : 4000,
    };
    struct store_counters counters;

    options.settings.tail = story->tail;
    options.settings.trash = story->patience;
    const int rc = IN_STORE(
        store_open(&story->disk->io, &options, &story->store, &story->err));

    if (rc == 0 && !sim_disk_is_dead(story->disk)) {
        store_counters(story->store, &counters);
        story->damage_reports += (unsigned)counters.damage_found;
    }
    return rc;
}

void story_kill(struct story *story)
{
    struct store_counters counters = { 0 };

    if (story->store)
        store_counters(story->store, &counters);
    story->folds += counters.folds;
    story->segment_bytes += counters.segment_bytes_written;
    store_abandon(TAKE(story->store));
}

static bool is_beneath(const struct model *model, int item, int ancestor)
{
    while (item != STORY_ROOT && item != ancestor)
        item = model->items[item].parent;
    return item == ancestor;
}

static bool has_children(const struct model *model, int item)
{
    for (int i = 0; i < STORY_MAX_ITEMS; i++)
        if (model->items[i].exists && model->items[i].parent == item)
            return true;
    return false;
}

static usec next_time(struct story *story, const struct image *image)
{
    const uint32_t longest = sim_random(&story->random, 12) ? 90 : 1500;

    return image->state->last_update +
           SECONDS(1 + sim_random(&story->random, longest)) +
           sim_random(&story->random, 2) * 250000;
}

/* Often the time of another sample, or before the metric's first. */
static usec earlier_time(struct story *story, int item)
{
    const usec last_update = story->model.items[item].image->state->last_update;
    const uint32_t back = sim_random(&story->random, 3)
                              ? sim_random(&story->random, MODEL_REACH_BACK)
                              : 0;

    for (size_t i = story->count; back % 4 == 1 && i-- > 0;) {
        const struct deed *deed = &story->deeds[i];

        if (deed->kind == DEED_SAMPLE && deed->item == item &&
            deed->time < last_update &&
            deed->time > last_update - SECONDS(MODEL_REACH_BACK))
            return deed->time;
    }
    return last_update - SECONDS(back);
}

struct deed story_invent(struct story *story)
{
    const struct model *model = &story->model;
    const uint32_t items = (uint32_t)story->item_count;
    const uint32_t roll = sim_random(&story->random, items > 32 ? 400 : 70);
    struct deed deed = { .item = (int)sim_random(&story->random, items),
                         .parent = (int)sim_random(&story->random, items),
                         .number =
                             sim_random(&story->random, MODEL_DEFINITIONS) };
    const struct item *item = &model->items[deed.item];

    if (!model->items[deed.parent].exists || deed.parent % 2 ||
        is_beneath(model, deed.parent, deed.item))
        deed.parent = STORY_ROOT;
    if (!item->exists || roll == 0) {
        deed.kind = item->exists ? DEED_RENAME : DEED_MKDIR;
        deed.number = (uint32_t)story->count;
    } else if (roll == 1) {
        deed.kind = DEED_CHMOD;
        deed.number = sim_random(&story->random, 01000);
    } else if (roll == 2 && !has_children(model, deed.item)) {
        deed.kind = DEED_REMOVE;
    } else if (roll == 3) {
        deed.kind = DEED_REPLACE;
    } else if (!item->image) {
        deed.kind = DEED_CREATE;
    } else if (roll >= 4 && roll <= 9) {
        deed.kind =
            ((const unsigned[]){ DEED_REWRITE, DEED_READ, DEED_CHECKPOINT,
                                 DEED_SYNC, DEED_SYNC, DEED_SYNC })[roll - 4];
    } else if (roll == 10 && story->widens &&
               !item->image->definition->has_forecasts &&
               item->image->definition->source_count < MODEL_MAX_INPUTS) {
        deed.kind = DEED_WIDEN;
    } else {
        deed.kind = DEED_SAMPLE;
        deed.time = next_time(story, item->image);
        if (model_takes_any_order(item->image->definition) && roll % 2) {
            deed.time = earlier_time(story, deed.item);
            deed.unknown = roll % 5 == 0;
        }
    }
    return deed;
}

struct node *story_node(struct story *story, int item)
{
    char name[16];

    if (item == STORY_ROOT)
        return store_root(story->store);
    snprintf(name, sizeof name, "%u", story->model.items[item].name);
    struct node *node = store_child(
        story->store, story_node(story, story->model.items[item].parent), name,
        strlen(name));
    node_release(node);
    return node;
}

static int unchanged(void *context, struct image **image, struct error *err)
{
    (void)context;
    (void)image;
    (void)err;
    return REWRITE_LOSSLESS;
}

static int do_to_metric(struct story *story, const struct deed *deed,
                        struct node *node)
{
    const struct item *item = &story->model.items[deed->item];
    struct store *store = story->store;
    struct error *err = &story->err;
    AUTO(image_freep) struct image *image = NULL;
    AUTO(definition_releasep) const struct definition *definition = NULL;
    struct value values[MODEL_MAX_INPUTS];
    struct sample sample;
    struct source source;
    struct sample_outcome outcome;

    switch (deed->kind) {
    case DEED_CREATE:
        definition = model_definition(deed->number);
        return IN_STORE(store_create(store, node, definition, MODEL_START,
                                     story->allotment, err));
    case DEED_SAMPLE:
        sample = model_sample(item->image->definition, deed->time,
                              deed->unknown, values);
        return IN_STORE(
            store_append(store, node, &sample, deed->time, &outcome, err));
    case DEED_REPLACE:
        image = model_import(deed->number);
        return IN_STORE(store_replace(store, node, image, err));
    case DEED_WIDEN:
        source = model_added_source(item->image->definition);
        return IN_STORE(store_add_sources(store, node, &source, 1, err));
    case DEED_REWRITE:
        return IN_STORE(store_rewrite(store, node, unchanged, NULL, err));
    default:
        if (IN_STORE(store_read(store, node, select_everything, NULL, &image,
                                err)) < 0)
            return error_result(err);
        if (sim_disk_is_dead(story->disk)) /* which looks like damage */
            return error_set(err, EIO, "the disk has died");
        if (digest_of_image(image) != item->content &&
            story->disk->lie == SIM_HONEST)
            abort();
        return 0;
    }
}

static int do_to_store(struct story *story, const struct deed *deed)
{
    struct store *store = story->store;
    struct error *err = &story->err;
    struct node *node = story->model.items[deed->item].exists
                            ? story_node(story, deed->item)
                            : NULL;
    AUTO(node_releasep) struct node *made = NULL;
    char name[16];

    snprintf(name, sizeof name, "%u", deed->number);
    switch (deed->kind) {
    case DEED_MKDIR:
        return IN_STORE(store_mkdir(store, story_node(story, deed->parent),
                                    name, (struct ownership){ .mode = 0755 },
                                    &made, err));
    case DEED_RENAME:
        return IN_STORE(store_rename(
            store, node, story_node(story, deed->parent), name, false, err));
    case DEED_CHMOD:
        return IN_STORE(store_set_attributes(
            store, node, &(struct ownership){ .mode = deed->number }, NULL,
            err));
    case DEED_REMOVE:
        return IN_STORE(store_remove(store, node, NULL, err));
    case DEED_SYNC:
        return IN_STORE(store_sync(store, err));
    case DEED_CHECKPOINT:
        return IN_STORE(store_checkpoint(store, err));
    default:
        return do_to_metric(story, deed, node);
    }
}

void story_record(struct story *story, struct deed deed)
{
    if (story->count == STORY_MAX_DEEDS)
        abort();
    model_apply(&story->model, &deed);
    story->deeds[story->count++] = deed;
    story->digests[story->count] = model_digest(&story->model);
}

int story_do(struct story *story, struct deed deed)
{
    const int rc = do_to_store(story, &deed);

    if (rc < 0)
        return rc;
    story_record(story, deed);
    if (deed.kind == DEED_SYNC || deed.kind == DEED_CHECKPOINT)
        story->synced = story->count;
    return 0;
}

void story_rewind(struct story *story, size_t count)
{
    if (count == story->count)
        return;
    model_clear(&story->model);
    for (size_t i = 0; i < count; i++)
        model_apply(&story->model, &story->deeds[i]);
    story->count = count;
}

static bool exact_samples_are_true(const struct image *image)
{
    const struct definition *definition = image->definition;
    struct cursor in = sample_log_cursor(&image->samples);
    struct value got[MODEL_MAX_INPUTS], given[MODEL_MAX_INPUTS];
    usec time, latest = 0;

    while (sample_unpack(&in, &time, got, definition->input_count)) {
        model_sample(definition, time, got[0].kind == VALUE_UNKNOWN, given);
        for (uint32_t i = 0; i < definition->input_count; i++)
            if (time <= latest || !value_equal(got[i], given[i]))
                return false;
        latest = time;
    }
    return latest == (image->state->sampled && !definition->kind->any_order
                          ? image->state->last_update
                          : 0);
}

static int digest_tree(struct story *story, struct node *directory,
                       uint64_t path, uint64_t *digest)
{
    struct store_entry entry = { 0 };

    while (store_list(story->store, directory, entry.position, &entry, 1)) {
        AUTO(node_releasep) struct node *node = entry.node;
        AUTO(image_freep) struct image *image = NULL;
        const uint64_t own =
            digest_of_path(path, (uint32_t)strtoul(entry.name, NULL, 10));
        struct node_stat stat;

        store_stat(story->store, node, &stat);
        if (stat.is_metric && store_read(story->store, node, select_everything,
                                         NULL, &image, &story->err) < 0)
            return error_result(&story->err);
        if (image && (!exact_samples_are_true(image) ||
                      stat.last_update != image->state->last_update))
            return error_set(&story->err, EINVAL,
                             "wrong exact samples or last update");
        const uint64_t content = image ? digest_of_image(image) : 0;
        *digest += stat.in_trash
                       ? content
                       : digest_of_directory(own, stat.owner.mode, content);
        if (digest_tree(story, node, own, digest) < 0)
            return error_result(&story->err);
    }
    return 0;
}

int story_digest(struct story *story, uint64_t *out)
{
    *out = 0;
    if (digest_tree(story, store_root(story->store), 0, out) < 0)
        return error_result(&story->err);
    return digest_tree(story, store_trash(story->store), 0, out);
}
