/* Runs the tests that criterion/criterion.h has gathered, a line for each. */
#include <stdarg.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/cross/criterion/criterion.h"

enum {
    TIME_LIMIT = 1800
};

static struct cross_test *tests;

void cross_register(struct cross_test *test)
{
    test->next = tests;
    tests = test;
}

void cross_report(const char *file, int line, const char *check,
                  const char *format, ...)
{
    va_list arguments;

    fprintf(stderr, "%s:%d: %s: ", file, line, check);
    va_start(arguments, format);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    fputc('\n', stderr);
}

static bool passes(const struct cross_test *test)
{
    const pid_t child = fork();
    int status;

    if (child == 0) {
        alarm(TIME_LIMIT);
        if (test->init)
            test->init();
        test->body();
        if (test->fini)
            test->fini();
        exit(0);
    }
    return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

int main(void)
{
    bool all = tests != NULL;

    for (const struct cross_test *test = tests; test; test = test->next) {
        const bool passed = passes(test);

        printf("%s %s\n", passed ? "passed" : "failed", test->name);
        fflush(stdout);
        all = all && passed;
    }
    return !all;
}
