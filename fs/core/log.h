/* log.h: one line for each event, to stderr or syslog, and rate-limited.
 * Control characters in a line are escaped. */
#pragma once

#include <stdbool.h>

#include "store/base/error.h"

void log_use_syslog(bool on);

void log_error(const char *format, ...) PRINTF_LIKE(1, 2);
void log_warning(const char *format, ...) PRINTF_LIKE(1, 2);
void log_info(const char *format, ...) PRINTF_LIKE(1, 2);
