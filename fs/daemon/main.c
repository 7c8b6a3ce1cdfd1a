/* rrdfs: the process, and how its starter learns that the mount answers. */
#include <fcntl.h>
#include <malloc.h>
#include <stddef.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include "fs/core/log.h"
#include "fs/daemon/daemon.h"
#include "store/base/bounds.h"
#include "store/base/cleanup.h"

enum {
    EXIT_USAGE = 2
};

/* The protocol of sd_notify(3). */
static void tell_systemd(void)
{
    static const char message[] = "READY=1\n";
    const char *path = getenv("NOTIFY_SOCKET");
    struct sockaddr_un address = { .sun_family = AF_UNIX };
    const size_t length = path ? strlen(path) : 0;

    if (length == 0 || length >= sizeof address.sun_path)
        return;
    memcpy(address.sun_path, path, length + 1);
    if (path[0] == '@')
        address.sun_path[0] = '\0';

    const int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);

    if (fd < 0 ||
        sendto(fd, message, sizeof message - 1, 0, (struct sockaddr *)&address,
               (socklen_t)(offsetof(struct sockaddr_un, sun_path) + length)) <
            0)
        log_warning("notify %s: %s", path, strerror(errno));
    if (fd >= 0)
        close(fd);
}

/* `context` is the pipe that the parent waits on, which is -1 with -f. */
static void announce(void *context)
{
    const int parent = *(const int *)context;

    tell_systemd();
    if (parent < 0)
        return;

    const int nowhere = open("/dev/null", O_RDWR);

    log_use_syslog(true);
    for (int fd = STDIN_FILENO; nowhere >= 0 && fd <= STDERR_FILENO; fd++)
        dup2(nowhere, fd);
    if (nowhere > STDERR_FILENO)
        close(nowhere);
    if (write(parent, "", 1) < 0)
        log_warning("tell the parent: %s", strerror(errno));
    close(parent);
}

static int run(struct options *options, int parent)
{
    struct error err;

    /* Renderings of some megabytes come and go. Mapping each afresh would cost
     * more in page faults than making it. */
    mallopt(M_MMAP_THRESHOLD, (int)(16 * MIB));
    mallopt(M_TRIM_THRESHOLD, (int)(16 * MIB));

    if (chdir("/") < 0)
        error_format_system(&err, errno, "/");
    else if (daemon_run(options, announce, &parent, &err) == 0)
        return EXIT_SUCCESS;
    log_error("%s", err.text);
    return EXIT_FAILURE;
}

/* The child keeps stderr until the mount answers, to say what fails. */
static int run_in_background(struct options *options)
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
        setsid();
        return run(options, ends[1]);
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
    else
        return options.foreground ? run(&options, -1)
                                  : run_in_background(&options);
    return fflush(stdout) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
