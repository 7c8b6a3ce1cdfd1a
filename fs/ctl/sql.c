/* sql.c: the daemon runs the query, with our rights. It is written to
 * .rrdfs/sql, and the answer is read from the same descriptor. */
#include <fcntl.h>
#include <unistd.h>

#include "fs/ctl/commands.h"
#include "fs/ctl/files.h"
#include "store/base/cleanup.h"

static int copy_answer(int file, struct error *err)
{
    char text[65536];
    ssize_t size;

    while ((size = read(file, text, sizeof text)) != 0)
        if (size > 0)
            fwrite(text, 1, (size_t)size, stdout);
        else if (errno != EINTR)
            return error_system(err, errno, "sql");
    return ferror(stdout) ? error_set(err, EIO, "cannot write the answer") : 0;
}

static int ask(const char *mountpoint, const char *sql, const char *options,
               struct error *err)
{
    AUTO_FREE char *control = path_join(mountpoint, ".rrdfs");
    AUTO(buf_free) struct buf name = { 0 };

    buf_printf(&name, "sql%s", options && *options ? "," : "");
    for (const char *c = options; c && *c; c++)
        buf_printf(&name, *c == '/' ? "%%%02X" : "%c", *c);

    AUTO_FREE char *path =
        control ? path_join(control, buf_string(&name)) : NULL;
    if (!path || name.failure)
        return error_no_memory(err);
    if (!file_exists(control, "update"))
        return error_set(err, ENOENT, "%s is not the root of an rrdfs mount",
                         mountpoint);

    AUTO(close_descriptor) const int file = open(path, O_RDWR | O_CLOEXEC);
    if (file < 0) {
        error_format_system(err, errno, "%s", path);
        return error_from_mount(control, name.data, err);
    }
    if (file_write_all(file, sql, strlen(sql), err) < 0)
        return error_wrap(err, "the query");
    return copy_answer(file, err) < 0 ? error_from_mount(control, "sql", err)
                                      : 0;
}

int command_sql(const char *mountpoint, const char *sql, const char *options)
{
    struct error err;

    return ask(mountpoint, sql, options, &err) < 0 ? give_up(&err)
                                                   : EXIT_SUCCESS;
}
