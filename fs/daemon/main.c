/* rrdfs: the process that is started, which becomes a holder or a server. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "fs/core/log.h"
#include "fs/daemon/daemon.h"
#include "fs/daemon/holder.h"
#include "store/base/cleanup.h"

enum {
    EXIT_USAGE = 2
};

/* The child keeps stderr until the mount answers, to say what fails. */
static int run_in_background(const struct options *options)
{
    int ends[2];
    const pid_t child = pipe2(ends, O_CLOEXEC) < 0 ? -1 : fork();
    char answer;
    int status;

    if (child < 0) {
        log_error("fork: %s", strerror(errno));
        return EXIT_FAILURE;
    }
    if (child == 0) {
        close(ends[0]);
        return holder_run(options, ends[1]);
    }
    close(ends[1]);
    if (read(ends[0], &answer, 1) == 1)
        return EXIT_SUCCESS;
    if (waitpid(child, &status, 0) == child && WIFSIGNALED(status))
        log_error("the daemon died: %s", strsignal(WTERMSIG(status)));
    return EXIT_FAILURE;
}

/* If one of them were closed, a file of the store could take its place, and
 * the log be written into that. */
static void open_standard_streams(void)
{
    int fd;

    while ((fd = open("/dev/null", O_RDWR)) >= 0 && fd <= STDERR_FILENO)
        continue;
    if (fd >= 0)
        close(fd);
}

int main(int count, char **words)
{
    AUTO(options_free) struct options options = { 0 };
    struct error err;

    open_standard_streams();
    if (options_parse(count, words, &options, &err) < 0) {
        log_error("%s (see rrdfs --help)", err.text);
        return EXIT_USAGE;
    }
    if (options.action == ACTION_HELP)
        options_print_help();
    else if (options.action == ACTION_VERSION)
        options_print_version();
    else if (options.action == ACTION_SERVE)
        return daemon_run(&options);
    else
        return options.foreground ? holder_run(&options, -1)
                                  : run_in_background(&options);
    return fflush(stdout) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
