/* container.h: from a member to the struct that holds it. */
#pragma once

#include <stddef.h>

#define CONTAINER_OF(pointer, type, member)                                    \
    ((type *)(void *)((char *)(pointer)-offsetof(type, member)))
