/* Times each line of standard input, and prints its nanoseconds.
 *
 *   stopwatch ask SOCKET   sends the line, and waits for a reply of success
 *   stopwatch echo FILE    opens, writes and closes, as `echo LINE > FILE`
 *                          does, and then rests for a moment */
#include <err.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

enum {
    REST_MICROSECONDS = 200
};

static long long nanoseconds(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

static int connect_to(const char *path)
{
    struct sockaddr_un address = { .sun_family = AF_UNIX };
    const int fd = socket(AF_UNIX, SOCK_STREAM, 0);

    snprintf(address.sun_path, sizeof address.sun_path, "%s", path);
    if (fd < 0 || connect(fd, (struct sockaddr *)&address, sizeof address) < 0)
        err(1, "%s", path);
    return fd;
}

static void ask(int fd, const char *line, ssize_t length)
{
    char reply[1024];
    size_t size = 0;

    if (write(fd, line, (size_t)length) != length)
        err(1, "send");
    while (!size || reply[size - 1] != '\n') {
        const ssize_t more = read(fd, reply + size, sizeof reply - size);

        if (more <= 0)
            errx(1, "no reply");
        size += (size_t)more;
    }
    if (reply[0] != '0')
        errx(1, "%.*s", (int)size, reply);
}

static void echo(const char *path, const char *line, ssize_t length)
{
    const int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0644);

    if (fd < 0 || write(fd, line, (size_t)length) != length || close(fd) < 0)
        err(1, "%s", path);
}

int main(int argc, char **argv)
{
    if (argc != 3)
        errx(2, "usage: stopwatch ask SOCKET | stopwatch echo FILE");

    const bool asking = strcmp(argv[1], "ask") == 0;
    const int fd = asking ? connect_to(argv[2]) : -1;
    char *line = NULL;
    size_t room = 0;

    for (ssize_t length; (length = getline(&line, &room, stdin)) > 0;) {
        const long long start = nanoseconds();

        if (asking)
            ask(fd, line, length);
        else
            echo(argv[2], line, length);
        printf("%lld\n", nanoseconds() - start);
        if (!asking)
            usleep(REST_MICROSECONDS);
    }
    free(line);
    return 0;
}
