#include "fs/net/forward/bookmark.h"

#include <assert.h>
#include <xxhash.h>

#include "store/base/bytes.h"
#include "store/base/cleanup.h"

struct stored {
    uint8_t magic[7];
    uint8_t version;
    le64 done, claimed;
    le64 checksum; /* of every byte before it */
};
static_assert(sizeof(struct stored) == 32, "disk format");

static struct stored encode(uint64_t done, uint64_t claimed)
{
    struct stored stored = { .magic = "rrdfsfb",
                             .version = 1,
                             .done = le64_of(done),
                             .claimed = le64_of(claimed) };

    stored.checksum =
        le64_of(XXH3_64bits(&stored, offsetof(struct stored, checksum)));
    return stored;
}

static bool have_file(struct bookmark *bookmark)
{
    struct io *io = bookmark->io;

    if (!bookmark->file &&
        (io->open(io, "bookmark", IO_CREATE, IO_PREAD, &bookmark->file) < 0 ||
         io->allocate(io, bookmark->file, FILE_ALIGNMENT) < 0))
        bookmark_close(bookmark);
    return bookmark->file != NULL;
}

void bookmark_open(struct bookmark *bookmark, struct io *io)
{
    struct stored stored;

    *bookmark = (struct bookmark){ .io = io };
    if (!have_file(bookmark) ||
        io->read(io, bookmark->file, 0, &stored, sizeof stored) < 0)
        return;

    const uint64_t done = le64_get(stored.done);
    const uint64_t claimed = le64_get(stored.claimed);
    const struct stored sound = encode(done, claimed);

    if (memcmp(&stored, &sound, sizeof stored) == 0 && done <= claimed &&
        claimed < INT64_MAX) {
        bookmark->done = done;
        bookmark->claimed = claimed;
    }
}

void bookmark_write(struct bookmark *bookmark, uint64_t done, uint64_t claimed)
{
    const struct stored stored = encode(done, claimed);

    bookmark->done = done;
    bookmark->claimed = claimed;
    if (have_file(bookmark))
        (void)bookmark->io->write(bookmark->io, bookmark->file, 0, &stored,
                                  sizeof stored);
}

void bookmark_close(struct bookmark *bookmark)
{
    if (bookmark->file)
        bookmark->io->close(bookmark->io, TAKE(bookmark->file));
}
