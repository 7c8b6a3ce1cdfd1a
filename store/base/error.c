#include "store/base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static void append_cause(struct error *err, const char *cause)
{
    const size_t used = strlen(err->text);

    snprintf(err->text + used, sizeof err->text - used, ": %s", cause);
}

void error_format(struct error *err, int code, const char *format, ...)
{
    va_list args;

    err->code = code;
    va_start(args, format);
    vsnprintf(err->text, sizeof err->text, format, args);
    va_end(args);
}

void error_format_system(struct error *err, int code, const char *format, ...)
{
    char scratch[128];
    va_list args;

    err->code = code;
    va_start(args, format);
    vsnprintf(err->text, sizeof err->text, format, args);
    va_end(args);
    append_cause(err, strerror_r(code, scratch, sizeof scratch));
}

void error_prefix(struct error *err, const char *format, ...)
{
    const struct error cause = *err;
    va_list args;

    va_start(args, format);
    vsnprintf(err->text, sizeof err->text, format, args);
    va_end(args);
    append_cause(err, cause.text);
}
