#include "tests/store/crash/old_store.h"

#include <stdio.h>

#include "store/base/cleanup.h"
#include "store/disk/format.h"

enum {
    MOST_FILES = 9,
    PIECE_BYTES = 64 * KIB,
};

static struct old_file {
    const char *name;
    struct buf bytes;
} stores[][MOST_FILES] = {
    { { .name = "archives/14" },
      { .name = "archives/5" },
      { .name = "archives/7" },
      { .name = "archives/9" },
      { .name = "journal-0" },
      { .name = "journal-1" },
      { .name = "names-a" },
      { .name = "names-b" } },
    { { .name = "archives/2101+64x2048" },
      { .name = "archives/3318" },
      { .name = "archives/3320" },
      { .name = "archives/3322" },
      { .name = "journal-0" },
      { .name = "journal-1" },
      { .name = "names-a" },
      { .name = "names-b" } },
    { { .name = "archives/10" },
      { .name = "archives/12" },
      { .name = "archives/4" },
      { .name = "archives/6" },
      { .name = "archives/8" },
      { .name = "journal-0" },
      { .name = "journal-1" },
      { .name = "names-a" },
      { .name = "names-b" } },
};

/* The journal goes without most of the zeros at its end. */
static void unpack(unsigned format, struct old_file *file)
{
    AUTO_FREE char *command = g_strdup_printf(
        "tar -xzOf '%s/format-%u%s/store.tar.gz' store/%s", TESTS_FOLDER,
        MIN(format, 2), format == FORMAT_2_LEAPT ? "-leapt" : "", file->name);
    struct buf *bytes = &file->bytes;

    /* NOLINTNEXTLINE(cert-env33-c): the build has set the whole command */
    FILE *tar = popen(command, "r");

    for (size_t size; tar && (size = fread(buf_room(bytes, PIECE_BYTES), 1,
                                           PIECE_BYTES, tar));)
        bytes->size += size;
    if (!tar || pclose(tar) != 0)
        abort();
    if (g_str_has_prefix(file->name, "journal"))
        bytes->size = format == 2 ? 768 * KIB : 64 * KIB;
}

/* What a conversion makes of a wrong clock depends on the right one. */
static usec in_2027(void)
{
    return SECONDS(1800000000);
}

struct story *story_of_old_store(uint64_t seed, unsigned format)
{
    struct story *story = story_new(seed, STORY_MAX_ITEMS);
    struct io *io = &story->disk->io;

    for (size_t i = 0; i < MOST_FILES && stores[format - 1][i].name; i++) {
        struct old_file *old = &stores[format - 1][i];
        AUTO(file_close) struct io_file *file = NULL;

        if (old->bytes.size == 0)
            unpack(format, old);
        if (io->open(io, old->name, IO_CREATE, IO_PREAD, &file) < 0 ||
            file_grow(file, old->bytes.size, ALLOT_IN_FULL) < 0 ||
            file_write(file, 0, old->bytes.data, old->bytes.size) < 0)
            abort();
    }
    story->clock = format == FORMAT_2_LEAPT ? in_2027 : NULL;
    io->sync_all(io);
    story->disk->calls = 0;
    return story;
}
