#include "fs/daemon/child.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "store/base/cleanup.h"

enum {
    EXIT_CANNOT_RUN = 126
};

/* After fork() in a process with threads: system calls only. */
static _Noreturn void become_server(const struct child *child, int channel,
                                    char **words, pid_t holder)
{
    const int program = fcntl(child->program, F_DUPFD_CLOEXEC, TETHER_FD + 1);

    if (prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == holder &&
        dup2(child->complaints, STDERR_FILENO) >= 0 &&
        dup2(channel, TETHER_FD) >= 0 && fcntl(TETHER_FD, F_SETFD, 0) == 0)
        fexecve(program, words, environ);
    _exit(EXIT_CANNOT_RUN);
}

int child_start(struct child *child, int program, const struct options *options,
                enum succession why, struct error *err)
{
    static const char flag[] = TETHER_FLAG TETHER_VERSION;
    const char *words[] = { program_invocation_name,
                            flag,
                            options->store,
                            options->mountpoint,
                            options->fuse.data,
                            options->config ? options->config : "",
                            NULL };
    const pid_t holder = getpid();
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return error_system(err, errno, "start a server");
    *child = (struct child){
        .state = CHILD_PREPARING,
        .why = why,
        .channel = ends[0],
        .program = fcntl(program, F_DUPFD_CLOEXEC, 0),
        .complaints = memfd_create("stderr", MFD_CLOEXEC),
        .since = usec_of_clock(CLOCK_MONOTONIC),
    };
    child->pid = child->program < 0 || child->complaints < 0 ? -1 : fork();
    if (child->pid == 0)
        become_server(child, ends[1], (char **)words, holder);

    const int code = errno;

    close(ends[1]);
    if (child->pid < 0) {
        child_close(child);
        return error_system(err, code, "start a server");
    }
    message_send(child->channel, STDERR_FILENO, "have stderr");
    return 0;
}

void child_give(const struct child *child, const struct descriptors *kept)
{
    for (const struct descriptor *each = LIST_FIRST(kept); each;
         each = LIST_NEXT(each, link))
        message_send(child->channel, each->fd, "have %s", each->name);
}

void child_explain(const struct child *child, int status, struct error *out)
{
    char said[256] = "";

    if (child->failure.code)
        *out = child->failure;
    else if (WIFSIGNALED(status))
        error_format(out, EIO, "%s", strsignal(WTERMSIG(status)));
    else if (pread(child->complaints, said, sizeof said - 1, 0) > 0)
        error_format(out, EIO, "%.*s", (int)strcspn(said, "\n"), said);
    else if (WEXITSTATUS(status) == EXIT_CANNOT_RUN)
        error_format(out, ENOEXEC, "it is not a program that can be run");
    else
        error_format(out, EIO, "it ended with status %d", WEXITSTATUS(status));
}

void child_close(struct child *child)
{
    const int fds[] = { child->channel, child->program, child->complaints };

    for (size_t i = 0; i < COUNT_OF(fds); i++)
        if (fds[i] >= 0)
            close(fds[i]);
    *child = (struct child){ .state = CHILD_NONE };
}

void child_kill(struct child *child)
{
    if (child->state == CHILD_NONE)
        return;
    kill(child->pid, SIGKILL);
    waitpid(child->pid, NULL, 0);
    child_close(child);
}
