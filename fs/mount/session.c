#include "fs/mount/session.h"

#include <stdio.h>
#include <string.h>

#include "fs/core/log.h"

PRINTF_LIKE(2, 0)
static void report_fuse(enum fuse_log_level level, const char *format,
                        va_list arguments)
{
    char line[512];

    vsnprintf(line, sizeof line, format, arguments);
    line[strcspn(line, "\n")] = '\0';
    if (level == FUSE_LOG_DEBUG)
        fprintf(stderr, "%s\n", line);
    else
        log_warning("%s", line);
}

int session_new(const char *options, const struct fuse_lowlevel_ops *operations,
                void *context, struct fuse_session **out, struct error *err)
{
    const char *words[] = { "rrdfs", "-o", options, NULL };
    struct fuse_args arguments = FUSE_ARGS_INIT(3, (char **)words);

    fuse_set_log_func(report_fuse);
    *out =
        fuse_session_new(&arguments, operations, sizeof *operations, context);
    fuse_opt_free_args(&arguments);
    return *out
               ? 0
               : error_set(err, EINVAL, "FUSE refuses the options %s", options);
}
