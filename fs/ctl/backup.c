/* backup.c: only the daemon can see a live store at one instant, so it makes
 * the copy. A line written to .rrdfs/backup tells it where. */
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "fs/ctl/commands.h"
#include "fs/ctl/files.h"
#include "store/base/cleanup.h"

static int ask_daemon(const char *control, int file, const char *destination,
                      struct error *err)
{
    AUTO_FREE char *absolute = realpath(destination, NULL);
    AUTO(buf_free) struct buf line = { 0 };

    if (!absolute)
        return error_system(err, errno, "%s", destination);
    if (strchr(absolute, '\n'))
        return error_set(err, EINVAL, "DEST cannot have a newline in its path");
    buf_printf(&line, "%s\n", absolute);
    if (buf_check(&line, err) < 0)
        return error_result(err);
    if (file_write_all(file, line.data, line.size, err) < 0)
        return error_from_mount(control, "backup", err);
    return 0;
}

static int back_up(const char *mountpoint, const char *destination,
                   struct error *err)
{
    AUTO_FREE char *control = path_join(mountpoint, ".rrdfs");
    AUTO_FREE char *path = control ? path_join(control, "backup") : NULL;
    struct stat daemon;

    if (!path)
        return error_no_memory(err);

    AUTO(close_descriptor) const int file = open(path, O_WRONLY | O_CLOEXEC);
    if (file < 0 && (errno == ENOENT || errno == ENOTDIR))
        return error_set(err, ENOENT, "%s is not the root of an rrdfs mount",
                         mountpoint);
    if (file < 0 || fstat(file, &daemon) < 0)
        return error_system(err, errno, "%s", path);

    const bool made = mkdir(destination, 0700) == 0;
    int result = 0;
    if ((!made && errno != EEXIST) ||
        (made && daemon.st_uid != geteuid() &&
         lchown(destination, daemon.st_uid, daemon.st_gid) < 0))
        result = error_system(err, errno, "cannot make %s", destination);
    if (result == 0)
        result = ask_daemon(control, file, destination, err);
    if (result < 0 && made)
        rmdir(destination); /* only if it is empty: part of a copy may serve */
    return result;
}

int command_backup(const char *mountpoint, const char *destination)
{
    struct error err;

    return back_up(mountpoint, destination, &err) < 0 ? give_up(&err)
                                                      : EXIT_SUCCESS;
}
