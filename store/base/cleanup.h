/* cleanup.h: one owner for each resource, and a visible handover.
 *
 * Memory comes from g_new() and its kin, which end the process if there is
 * none: the journal is safe, and the holder starts another server. Only what
 * input can make large comes from malloc(), and is bounded and refused. free()
 * takes both. */
#pragma once

#include <assert.h>
#include <glib.h>
#include <pthread.h>
#include <stddef.h>
#include <stdlib.h>
#include <unistd.h>

/* Calls f with the variable's address when it goes out of scope. */
#define AUTO(f) __attribute__((cleanup(f)))
#define AUTO_FREE AUTO(cleanup_free)
#define AUTO_CLOSE AUTO(close_if_open)

/* Holds the mutex until the end of the scope. */
#define HOLDING(mutex)                                                         \
    AUTO(cleanup_unlock)                                                       \
    G_GNUC_UNUSED pthread_mutex_t *mutex_held_ =                               \
        (pthread_mutex_lock(mutex), (mutex))

/* Yields the pointer and leaves NULL in its place. */
#define TAKE(p)                                                                \
    __extension__({                                                            \
        __typeof__(p) taken_ = (p);                                            \
        (p) = NULL;                                                            \
        taken_;                                                                \
    })

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* -1, 0 or 1, for sorting. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* From a member to the struct that holds it. */
#define CONTAINER_OF(pointer, type, member)                                    \
    ((type *)(void *)((char *)(pointer)-offsetof(type, member)))

/* For sorting anything that begins with an int64_t. */
static inline int by_number(const void *left, const void *right)
{
    return COMPARE(*(const int64_t *)left, *(const int64_t *)right);
}

static inline void cleanup_free(void *pointer_to_pointer)
{
    free(*(void **)pointer_to_pointer);
}

static inline void close_if_open(const int *fd)
{
    if (*fd >= 0)
        close(*fd);
}

static inline void cleanup_unlock(pthread_mutex_t **mutex)
{
    pthread_mutex_unlock(*mutex);
}
