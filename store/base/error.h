/* error.h: errors that carry their cause.
 *
 * A function that can fail returns 0 or a negative errno. It says what failed
 * where it happens; callers add context on the way up; the top reports once. */
#pragma once

#include <errno.h>

#define PRINTF_LIKE(text, first) __attribute__((format(printf, text, first)))

struct error {
    int code; /* a positive errno */
    char text[512];
};

void error_format(struct error *err, int code, const char *format, ...)
    PRINTF_LIKE(3, 4);
void error_format_system(struct error *err, int code, const char *format, ...)
    PRINTF_LIKE(3, 4);
void error_prefix(struct error *err, const char *format, ...) PRINTF_LIKE(2, 3);

/* Never 0, and visibly so to the compiler and the analyzer. */
static inline int error_result(const struct error *err)
{
    const int result = -err->code;

    return result < 0 ? result : -EIO;
}

/* Each yields -err->code. error_system() appends strerror(code), and
 * error_wrap() puts "context: " before the text. */
#define error_set(err, ...) (error_format(err, __VA_ARGS__), error_result(err))
#define error_system(err, ...)                                                 \
    (error_format_system(err, __VA_ARGS__), error_result(err))
#define error_wrap(err, ...) (error_prefix(err, __VA_ARGS__), error_result(err))
#define error_no_memory(err) error_set(err, ENOMEM, "out of memory")
