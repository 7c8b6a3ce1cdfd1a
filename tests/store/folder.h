/* folder.h: a temporary folder for a store. */
#pragma once

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>

struct folder {
    char path[256];
};

static inline struct folder folder_make(void)
{
    const char *parent = getenv("TMPDIR");
    struct folder folder;

    snprintf(folder.path, sizeof folder.path, "%s/rrdfs-store-XXXXXX",
             parent ? parent : "/tmp");
    if (!mkdtemp(folder.path))
        abort();
    return folder;
}

static inline int folder_remove_one(const char *path, const struct stat *status,
                                    int kind, struct FTW *where)
{
    (void)status;
    (void)kind;
    (void)where;
    return remove(path);
}

static inline void folder_remove(const struct folder *folder)
{
    nftw(folder->path, folder_remove_one, 8, FTW_DEPTH | FTW_PHYS);
}
