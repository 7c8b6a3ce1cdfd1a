/* check.c: verifying and repairing a store that no daemon has open. */
#include <limits.h>
#include <mntent.h>
#include <unistd.h>

#include "fs/ctl/commands.h"
#include "fs/ctl/files.h"
#include "store/base/cleanup.h"
#include "store/store.h"

enum {
    TRIES_A_SECOND = 100,
    PATIENCE_SECONDS = 60,
};

static bool is_mounted(const char *store_path)
{
    AUTO_FREE char *store = realpath(store_path, NULL);
    FILE *table = store ? setmntent("/proc/self/mounts", "re") : NULL;
    char line[4 * PATH_MAX];
    struct mntent entry;
    bool found = false;

    if (!table)
        return false;
    while (!found && getmntent_r(table, &entry, line, sizeof line))
        found = strcmp(entry.mnt_type, "fuse.rrdfs") == 0 &&
                strcmp(entry.mnt_fsname, store) == 0;
    endmntent(table);
    return found;
}

/* An unmount returns before its daemon has let the store go. */
static int await_store(const char *path, struct io **io, struct error *err)
{
    for (int tries = 0;; tries++) {
        const int result = io_posix_open(path, false, io, err);

        if (result != -EBUSY || tries == PATIENCE_SECONDS * TRIES_A_SECOND ||
            is_mounted(path))
            return result;
        if (tries == 2 * TRIES_A_SECOND)
            say(stderr, "waiting for another process to close %s", path);
        usleep(USEC_PER_SECOND / TRIES_A_SECOND);
    }
}

static void print_fault(void *context, const char *line)
{
    size_t *found = context;

    ++*found;
    say(stdout, "%s", line);
}

int command_check(const char *store_path, bool repair)
{
    struct error err;
    struct io *io;
    size_t found = 0;

    if (await_store(store_path, &io, &err) < 0) {
        give_up(&err);
        if (err.code == EBUSY)
            say(stderr, "rrdfsctl: unmount it first, or check a copy made by "
                        "`rrdfsctl backup`");
        return EXIT_FAILURE;
    }

    const int remaining = store_check(io, repair, print_fault, &found, &err);
    io_posix_close(io);
    if (remaining < 0) {
        error_prefix(&err, "%s", store_path);
        return give_up(&err);
    }
    if (remaining == 0) {
        say(stdout, "%s: %s", store_path,
            found && repair ? "repaired" : "sound");
        return EXIT_SUCCESS;
    }
    say(stdout, "%s: %d %s%s", store_path, remaining,
        remaining == 1 ? "fault" : "faults",
        repair ? " could not be repaired"
               : "; `rrdfsctl check --repair` keeps all that is sound");
    return EXIT_FAILURE;
}
