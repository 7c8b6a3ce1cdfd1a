/* stress.h: the load of Netdata's dbengine stress test, on either of two ends.
 *
 * Each metric has one writer, which adds a sample for each second as fast as it
 * can. As many readers each read random ranges of random metrics, and check
 * every value. Any failure ends the program. */
#pragma once

#include <stdint.h>

enum {
    METRICS = 32,
    SOURCES = 128,
    START = 1700000000,
    THREADS = 2 * METRICS, /* the writers, then the readers */
};

static inline uint32_t value_at(unsigned metric, unsigned source, int64_t time)
{
    return (uint32_t)((time - START) * 7 + source * 1009 + metric * 31) %
           100000;
}

/* `rows` rows, of which the last lies `age` rows before the metric's newest. */
struct range {
    unsigned rows, age;
};

struct end {
    /* Makes the metrics in `folder`, from the words of `rrdtool create`. */
    void *(*open)(const char *folder, const char *definition);
    /* The samples of the `count` seconds after `time`. */
    void (*write)(void *self, unsigned metric, int64_t time, unsigned count);
    void (*read)(void *self, unsigned thread, unsigned metric,
                 struct range range);
    void (*close)(void *self);
};

extern const struct end store_end, rrdtool_end;
