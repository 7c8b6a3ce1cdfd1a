/* The stress load through `rrdtool -`, one process for each thread.
 *
 * RRDtool fails at once where another process has the file locked. So that it
 * wastes nothing on retries, the threads take turns at each file instead. */
#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "store/base/decimal.h"
#include "tests/bench/stress.h"

enum {
    SAMPLES_A_COMMAND = 100 /* at most */
};

struct process {
    pid_t pid;
    FILE *to, *from;
    char line[SOURCES * DECIMAL_MAX];
};

struct self {
    struct process processes[THREADS];
    pthread_rwlock_t locks[METRICS];
    int64_t newest[METRICS];
};

static void start(struct process *process)
{
    char program[] = "rrdtool", dash[] = "-";
    posix_spawn_file_actions_t actions;
    int in[2], out[2];

    if (pipe2(in, O_CLOEXEC) < 0 || pipe2(out, O_CLOEXEC) < 0)
        err(1, "pipe");
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, in[0], STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, out[1], STDOUT_FILENO);
    if (posix_spawnp(&process->pid, program, &actions, NULL,
                     (char *[]){ program, dash, NULL }, environ) != 0)
        errx(1, "cannot start rrdtool");
    posix_spawn_file_actions_destroy(&actions);
    close(in[0]);
    close(out[1]);
    process->to = fdopen(in[1], "w");
    process->from = fdopen(out[0], "r");
    if (!process->to || !process->from)
        err(1, "fdopen");
}

/* NULL at the end of the reply. */
static char *next_line(struct process *process)
{
    if (fflush(process->to) != 0 ||
        !fgets(process->line, sizeof process->line, process->from))
        errx(1, "rrdtool died");
    if (strncmp(process->line, "ERROR", strlen("ERROR")) == 0)
        errx(1, "%s", process->line);
    return strncmp(process->line, "OK ", strlen("OK ")) ? process->line : NULL;
}

static void *open_rrdtool(const char *folder, const char *definition)
{
    struct self *self = calloc(1, sizeof *self);
    pthread_rwlockattr_t writers_first;

    if (!self || chdir(folder) < 0)
        err(1, "%s", folder);
    pthread_rwlockattr_init(&writers_first);
    pthread_rwlockattr_setkind_np(&writers_first,
                                  PTHREAD_RWLOCK_PREFER_WRITER_NONRECURSIVE_NP);
    for (unsigned i = 0; i < THREADS; i++)
        start(&self->processes[i]);
    for (unsigned i = 0; i < METRICS; i++) {
        pthread_rwlock_init(&self->locks[i], &writers_first);
        fprintf(self->processes[i].to, "create m%u.rrd %s\n", i, definition);
        next_line(&self->processes[i]);
    }
    return self;
}

static void add_sample(struct process *process, unsigned metric, int64_t time)
{
    char *at = process->line;

    *at++ = ' ';
    at = decimal_signed(at, time);
    for (unsigned i = 0; i < SOURCES; i++) {
        *at++ = ':';
        at = decimal_unsigned(at, value_at(metric, i, time));
    }
    fwrite(process->line, 1, (size_t)(at - process->line), process->to);
}

static void write_rrdtool(void *context, unsigned metric, int64_t time,
                          unsigned count)
{
    struct self *self = context;
    struct process *process = &self->processes[metric];

    for (const int64_t last = time + count; time < last;) {
        fprintf(process->to, "update m%u.rrd", metric);
        for (unsigned i = 0; i < SAMPLES_A_COMMAND && time < last; i++)
            add_sample(process, metric, ++time);
        pthread_rwlock_wrlock(&self->locks[metric]);
        fputc('\n', process->to);
        next_line(process);
        self->newest[metric] = time;
        pthread_rwlock_unlock(&self->locks[metric]);
    }
}

static void read_rrdtool(void *context, unsigned thread, unsigned metric,
                         struct range range)
{
    struct self *self = context;
    struct process *process = &self->processes[thread];

    pthread_rwlock_rdlock(&self->locks[metric]);

    const long long last = self->newest[metric] - range.age;

    /* It has read all that it needs by the time it prints the names. */
    fprintf(process->to, "fetch m%u.rrd AVERAGE -s %lld -e %lld\n", metric,
            last - range.rows, last);
    next_line(process);
    pthread_rwlock_unlock(&self->locks[metric]);

    next_line(process);
    for (long long time = last - range.rows + 1; time <= last; time++) {
        char *at = next_line(process);

        if (!at || strtoll(at, &at, 10) != time)
            errx(1, "m%u has no row at %lld", metric, time);
        for (unsigned i = 0; i < SOURCES; i++)
            if (strtod(at + 1, &at) != value_at(metric, i, time))
                errx(1, "m%u has a wrong value at %lld", metric, time);
    }
    while (next_line(process))
        continue;
}

static void close_rrdtool(void *context)
{
    struct self *self = context;

    for (unsigned i = 0; i < THREADS; i++) {
        fclose(self->processes[i].to);
        fclose(self->processes[i].from);
        waitpid(self->processes[i].pid, NULL, 0);
    }
    free(self);
}

const struct end rrdtool_end = { open_rrdtool, write_rrdtool, read_rrdtool,
                                 close_rrdtool };
