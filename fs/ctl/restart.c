/* restart.c: has the program that is now installed take a mount over. */
#include <fcntl.h>
#include <limits.h>
#include <mntent.h>
#include <unistd.h>

#include "fs/core/restart.h"
#include "fs/ctl/commands.h"
#include "fs/ctl/files.h"
#include "store/base/cleanup.h"
#include "store/base/usec.h"

#define BUSY_PATIENCE SECONDS(600)
#define BUSY_PAUSE_USEC 100000

enum {
    EXIT_NEEDS_STOP = 3
};

static unsigned number_after(const struct mntent *entry, const char *option)
{
    const char *found = hasmntopt(entry, option);

    return found ? (unsigned)strtoul(found + strlen(option) + 1, NULL, 10) : 0;
}

/* FUSE keeps even root out of a user's mount, so root becomes that user. */
static bool become_owner(const char *mountpoint)
{
    AUTO_FREE char *path = realpath(mountpoint, NULL);
    FILE *table = path ? setmntent("/proc/self/mounts", "re") : NULL;
    char line[4 * PATH_MAX];
    struct mntent entry;
    unsigned uid = 0, gid = 0;

    while (table && getmntent_r(table, &entry, line, sizeof line)) {
        if (strcmp(entry.mnt_dir, path) == 0) {
            uid = number_after(&entry, "user_id");
            gid = number_after(&entry, "group_id");
        }
    }
    if (table)
        endmntent(table);
    return uid != 0 && setgid(gid) == 0 && setuid(uid) == 0;
}

static int open_root(const char *mountpoint, struct error *err)
{
    const int flags = O_RDONLY | O_DIRECTORY | O_CLOEXEC;
    int root = open(mountpoint, flags);
    int code = errno;

    if (root < 0 && code == EACCES && geteuid() == 0 &&
        become_owner(mountpoint)) {
        root = open(mountpoint, flags);
        code = errno;
    }
    return root < 0 ? error_system(err, code, "%s", mountpoint) : root;
}

static int ask(const char *mountpoint, int root, struct error *err)
{
    struct restart_outcome outcome = { 0 };

    if (faccessat(root, ".rrdfs/stats", F_OK, 0) < 0 && errno == ENOENT)
        return error_set(err, ENOENT, "%s is not the root of an rrdfs mount",
                         mountpoint);
    if (ioctl(root, RESTART_IOCTL, &outcome) == 0)
        return outcome.code ? error_set(err, outcome.code, "%s", outcome.cause)
                            : 0;
    if (errno != ENOTTY && errno != ENOSYS)
        return error_system(err, errno, "%s", mountpoint);
    return error_set(err, ENOTSUP,
                     "the rrdfs on %s is too old to hand its mount over: stop "
                     "it, and start it again",
                     mountpoint);
}

static int restart(const char *mountpoint, struct error *err)
{
    const usec deadline = usec_of_clock(CLOCK_MONOTONIC) + BUSY_PATIENCE;
    AUTO(close_descriptor) const int root = open_root(mountpoint, err);
    int result = root < 0 ? root : ask(mountpoint, root, err);

    if (result == -EBUSY)
        say(stderr, "rrdfsctl: waiting, since %s", err->text);
    while (result == -EBUSY && usec_of_clock(CLOCK_MONOTONIC) < deadline) {
        usleep(BUSY_PAUSE_USEC);
        result = ask(mountpoint, root, err);
    }
    return result;
}

int command_restart(const char *mountpoint)
{
    struct error err;

    if (restart(mountpoint, &err) == 0)
        return EXIT_SUCCESS;
    give_up(&err);
    return err.code == ENOTSUP ? EXIT_NEEDS_STOP : EXIT_FAILURE;
}
