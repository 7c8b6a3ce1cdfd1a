/* ownership.h: whose a directory is, and who else may use it. */
#pragma once

#include <stdint.h>

struct ownership {
    uint32_t uid, gid;
    uint32_t mode; /* 07777 */
};
