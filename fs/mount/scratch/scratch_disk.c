#include "fs/mount/scratch/scratch_disk.h"

#include <assert.h>
#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "fs/core/log.h"
#include "fs/files/files.h"

#define LABEL_MAGIC "rrdfstm1"

struct scratch_label {
    uint8_t magic[8];
    le64 directory; /* the node's id */
    le32 uid, gid, mode;
    char name[MAX_NAME + 1]; /* padded with NULs */
};
static_assert(sizeof(struct scratch_label) == 284, "disk format");

struct scratch_path scratch_path(const char *store_path, uint64_t serial)
{
    struct scratch_path path;

    snprintf(path.text, sizeof path.text, "%s/scratch/%.0" PRIu64, store_path,
             serial);
    return path;
}

int scratch_write_label(const char *store_path,
                        const struct stored_scratch *file, bool create)
{
    struct scratch_label label = {
        .directory = le64_of(file->directory),
        .uid = le32_of(file->owner.uid),
        .gid = le32_of(file->owner.gid),
        .mode = le32_of(file->owner.mode),
    };

    memcpy(label.magic, LABEL_MAGIC, sizeof label.magic);
    memcpy(label.name, file->name, strlen(file->name) + 1);
    if (create && mkdir(scratch_path(store_path, 0).text, 0700) < 0 &&
        errno != EEXIST)
        return -errno;

    const int fd =
        open(scratch_path(store_path, file->serial).text,
             O_WRONLY | O_CLOEXEC | (create ? O_CREAT | O_EXCL : 0), 0600);

    if (fd < 0)
        return -errno;
    errno = ENOSPC; /* what a short write means */

    const int result =
        pwrite(fd, &label, sizeof label, 0) == sizeof label ? 0 : -errno;

    close(fd);
    return result;
}

static bool read_file(const char *path, struct stored_scratch *file)
{
    const int fd = open(path, O_RDONLY | O_CLOEXEC);
    struct scratch_label label;
    struct stat status;

    if (fd < 0)
        return false;

    const bool whole = fstat(fd, &status) == 0 &&
                       read(fd, &label, sizeof label) == sizeof label;

    close(fd);
    if (!whole || memcmp(label.magic, LABEL_MAGIC, sizeof label.magic) != 0 ||
        label.name[MAX_NAME] != '\0' || strchr(label.name, '/') ||
        !files_is_scratch_name(label.name))
        return false;
    file->directory = le64_get(label.directory);
    memcpy(file->name, label.name, sizeof file->name);
    file->owner = (struct ownership){ le32_get(label.uid), le32_get(label.gid),
                                      le32_get(label.mode) & 07777 };
    file->modified = SECONDS(status.st_mtim.tv_sec);
    if (status.st_size > SCRATCH_CONTENT_AT)
        file->size = (uint64_t)status.st_size - SCRATCH_CONTENT_AT;
    return true;
}

int scratch_list_stored(const char *store_path, struct buf *out,
                        uint64_t *last_serial, struct error *err)
{
    DIR *listing = opendir(scratch_path(store_path, 0).text);
    const struct dirent *entry;

    if (!listing)
        return errno == ENOENT ? 0
                               : error_system(err, errno, "list scratch files");
    while ((entry = readdir(listing))) {
        struct stored_scratch file = { .serial =
                                           strtoull(entry->d_name, NULL, 10) };
        const struct scratch_path path = scratch_path(store_path, file.serial);

        if (file.serial > *last_serial)
            *last_serial = file.serial;
        if (file.serial && read_file(path.text, &file))
            buf_add(out, &file, sizeof file);
        else if (file.serial)
            log_warning("%s is damaged", path.text);
    }
    closedir(listing);
    return buf_check(out, err);
}
