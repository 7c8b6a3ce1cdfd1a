/* format.h: what all of the store's files share. See docs/format.md. */
#pragma once

#include <inttypes.h>
#include <stdio.h>
#include <sys/random.h>
#include <xxhash.h>

#include "store/base/bytes.h"
#include "store/base/usec.h"
#include "store/io.h"

enum {
    FORMAT_VERSION = 3,
    MAGIC_BYTES = 8,
};

static inline uint64_t checksum(const void *data, size_t size, uint64_t seed)
{
    return XXH3_64bits_withSeed(data, size, seed);
}

/* A sealed block ends in the checksum of all before it. */
static inline void seal(void *block, size_t size, uint64_t seed)
{
    const size_t body = size - sizeof(le64);

    *(le64 *)((uint8_t *)block + body) = le64_of(checksum(block, body, seed));
}

static inline bool is_sealed(const void *block, size_t size, uint64_t seed)
{
    const size_t body = size - sizeof(le64);

    return le64_get(*(const le64 *)((const uint8_t *)block + body)) ==
           checksum(block, body, seed);
}

static inline uint64_t round_up(uint64_t n, uint64_t unit)
{
    return (n + unit - 1) / unit * unit;
}

/* A number that will not come again. It need not be secret. */
static inline uint64_t fresh_number(void)
{
    uint64_t n;

    if (getrandom(&n, sizeof n, GRND_NONBLOCK) != sizeof n)
        n = (uint64_t)usec_now();
    return n;
}

static inline int refuse_newer_format(uint32_t version, struct error *err)
{
    return error_set(err, ENOTSUP,
                     "written in format %u by a newer rrdfs; this one reads "
                     "format %d",
                     version, FORMAT_VERSION);
}

struct file_name {
    char text[48];
};

/* As 2026-12-25T10:00:00Z. */
static inline struct file_name utc_name(time_t seconds)
{
    struct file_name name = { "" };
    struct tm utc = { 0 };

    gmtime_r(&seconds, &utc);
    strftime(name.text, sizeof name.text, "%Y-%m-%dT%H:%M:%SZ", &utc);
    return name;
}

/* A file that is not open is NULL. These two fit AUTO(). */
static inline void file_close(struct io_file **file)
{
    if (*file)
        (*file)->io->close(*file);
    *file = NULL;
}

static inline void file_close_both(struct io_file *(*files)[2])
{
    file_close(&(*files)[0]);
    file_close(&(*files)[1]);
}

static inline uint64_t file_size(const struct io_file *file)
{
    return file ? file->size : 0;
}

/* Makes the file at least so long. */
static inline int file_grow(struct io_file *file, uint64_t size,
                            enum allotment allotment)
{
    return file->size < size
               ? file->io->grow(file, round_up(size, FILE_ALIGNMENT), allotment)
               : 0;
}

/* A file that is missing, and so not open, is unreadable like a damaged one. */
static inline int file_read(struct io_file *file, uint64_t offset, void *data,
                            size_t size)
{
    return file ? file->io->read(file, offset, data, size) : -EIO;
}

/* The same, but each sector that the disk will not give, after some tries, is
 * zeros. So a bad spot fails a checksum like any other damage, and costs only
 * itself. Never gives EIO. */
static inline int file_read_around_damage(struct io_file *file, uint64_t offset,
                                          void *data, size_t size)
{
    enum {
        TRIES = 3
    };
    int rc = file_read(file, offset, data, size);

    if (rc != -EIO)
        return rc;
    for (size_t at = 0, part; at < size; at += part) {
        part = MIN(size - at,
                   SECTOR_BYTES - (size_t)((offset + at) % SECTOR_BYTES));
        rc = -EIO;
        for (int tries = 0; tries < TRIES && rc == -EIO; tries++)
            rc = file_read(file, offset + at, (char *)data + at, part);
        if (rc == -EIO)
            memset((char *)data + at, 0, part);
        else if (rc < 0)
            return rc;
    }
    return 0;
}

static inline int file_write(struct io_file *file, uint64_t offset,
                             const void *data, size_t size)
{
    return file->io->write(file, offset, data, size);
}

static inline int file_sync(struct io_file *file)
{
    return file->io->sync(file);
}

static inline void file_advise(struct io_file *file, uint64_t offset,
                               uint64_t size, enum io_advice advice)
{
    if (!file)
        return;
    const uint64_t slack = offset % file->io->page_bytes;

    file->io->advise(file, offset - slack, size + slack, advice);
}

/* posix_file.c, for io_posix.c. Takes over the descriptor. */
struct io_file *posix_file_adopt(struct io *io, int fd, uint64_t size,
                                 bool writable, enum io_access access);

/* Fills in every operation that takes a file. */
void posix_file_operations(struct io *io);
