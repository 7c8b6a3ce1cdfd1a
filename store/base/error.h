/* error.h: errors that carry their cause.
 *
 * A function that can fail returns 0 or a negative errno. It says what failed
 * where it happens; callers add context on the way up; the top reports once. */
#pragma once

#include <errno.h>
#include <glib.h>

#define PRINTF_LIKE(text, first) __attribute__((format(printf, text, first)))

struct error {
    int code; /* a positive errno */
    char text[512];
};

/* The text is the format's, and then any `cause`. Both may quote *err. */
void error_describe(struct error *err, int code, const char *cause,
                    const char *format, ...) PRINTF_LIKE(4, 5);

#define error_format(err, code, ...)                                           \
    error_describe(err, code, NULL, __VA_ARGS__)
#define error_format_system(err, code, ...)                                    \
    error_describe(err, code, g_strerror(code), __VA_ARGS__)
#define error_prefix(err, ...)                                                 \
    error_describe(err, (err)->code, (err)->text, __VA_ARGS__)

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
