/* story.h: a seeded run of deeds, done both to a store and to a model of it.
 *
 * The model is plain memory: a few directories, each perhaps with an image. A
 * *digest* sums up paths, owners, states and rows, the same way for both. The
 * story keeps the model's digest after each deed, so it can say which prefix
 * of the deeds a recovered store is, or that it is none. */
#pragma once

#include "store/store.h"
#include "tests/store/crash/sim_disk.h"

enum {
    STORY_MAX_ITEMS = 96,
    STORY_MAX_DEEDS = 4096,
    STORY_ROOT = -1,
};

struct deed {
    enum {
        DEED_MKDIR,
        DEED_CREATE,
        DEED_SAMPLE,
        DEED_RENAME,
        DEED_CHMOD,
        DEED_REMOVE,
        DEED_REPLACE,
        DEED_REWRITE,
        DEED_READ,
        DEED_SYNC,
        DEED_CHECKPOINT,
        DEED_WIDEN,
    } kind;
    int item, parent;
    uint32_t number; /* a name, a mode or a definition */
    usec time;
    bool unknown; /* a sample whose values are */
};

struct item {
    bool exists;
    int parent;
    uint32_t name, mode;
    struct image *image;
    uint64_t content;
};

struct model {
    struct item items[STORY_MAX_ITEMS];
    uint64_t trash;
};

struct story {
    struct sim_disk *disk;
    struct store *store;
    struct error err;
    uint64_t random;
    int item_count;
    enum allotment allotment;
    uint32_t tail;       /* as in the settings */
    usec patience;       /* with leaps */
    usec (*clock)(void); /* NULL for the true one */
    bool widens;         /* it invents DEED_WIDEN */
    unsigned damage_reports;
    uint64_t folds, segment_bytes; /* in all its runs */
    bool journal_was_damaged;
    struct model model;
    size_t count, synced; /* deeds */
    struct deed deeds[STORY_MAX_DEEDS];
    uint64_t digests[STORY_MAX_DEEDS + 1];
};

/* Set while the story is inside a call to the store. */
extern bool story_in_store;

/* `quick`, or `full` if the long runs were asked for. */
unsigned story_size(unsigned quick, unsigned full);

struct story *story_new(uint64_t seed, int item_count);
void story_free(struct story *story);

int story_open(struct story *story);
void story_kill(struct story *story);

/* A deed that is possible now. */
struct deed story_invent(struct story *story);

/* Does it to the store and, if that succeeds, adds it to the story. */
int story_do(struct story *story, struct deed deed);

/* Adds it to the story alone. */
void story_record(struct story *story, struct deed deed);

/* Takes the model back to after the first `count` deeds. */
void story_rewind(struct story *story, size_t count);

/* Of the store. Fails if a metric cannot be read, or has an exact sample that
 * it was never given. */
int story_digest(struct story *story, uint64_t *out);

/* The item's directory in the store, with no reference of its own. */
struct node *story_node(struct story *story, int item);
