/* old_store.h: the killed stores that earlier versions have left in tests/. */
#pragma once

#include "tests/store/crash/story.h"

enum {
    FORMAT_2_LEAPT = 3
};

/* A story that has only a disk so far, with the store of format 1, 2 or that.
 */
struct story *story_of_old_store(uint64_t seed, unsigned format);
