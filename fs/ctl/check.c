#include <stdlib.h>

#include "fs/ctl/commands.h"
#include "fs/ctl/files.h"
#include "store/store.h"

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

    if (io_posix_open(store_path, false, &io, &err) < 0) {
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
