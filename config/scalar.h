/* scalar.h: single words of text to numbers, durations, sizes and times.
 *
 * Each takes `length` bytes that need no NUL, and all of them must belong. A
 * refusal is EINVAL or ERANGE, and quotes the text. */
#pragma once

#include "store/base/buf.h"
#include "store/series/value.h"

/* "0.42", "-7", "1e3", "0,42", "U", "nan", "inf". Correctly rounded. */
int scalar_value(const char *text, size_t length, struct value *out,
                 struct error *err);

/* "90", "90s", "5m", "1h", "1d", "2w", "1M" (31 days), "1y" (366), "250ms". */
int scalar_duration(const char *text, size_t length, usec *out,
                    struct error *err);

/* "4096", "64KiB", "1GiB". */
int scalar_size(const char *text, size_t length, uint64_t *out,
                struct error *err);

/* "N", "now", epoch seconds with a fraction, 13, 16 or 19 digits, ISO 8601, or
 * an offset from `now` such as "-5" or "-90m". */
int scalar_time(const char *text, size_t length, usec now, usec *out,
                struct error *err);

/* Forms that read back: "5m", "64KiB", "1700000000.25". */
void scalar_format_duration(struct buf *out, usec duration);
void scalar_format_size(struct buf *out, uint64_t size);
void scalar_format_time(struct buf *out, usec time);

/* Adds text with each %XX turned into its byte. */
int scalar_unescape(const char *text, size_t length, struct buf *out,
                    struct error *err);
