#include "store/base/error.h"

void error_describe(struct error *err, int code, const char *cause,
                    const char *format, ...)
{
    struct error made = { .code = code };
    va_list args;

    va_start(args, format);
    g_vsnprintf(made.text, sizeof made.text, format, args);
    va_end(args);
    if (cause) {
        g_strlcat(made.text, ": ", sizeof made.text);
        g_strlcat(made.text, cause, sizeof made.text);
    }
    *err = made;
}
