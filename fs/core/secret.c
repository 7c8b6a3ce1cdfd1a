#include "fs/core/secret.h"

#include <stdio.h>

#include "store/base/encoding.h"

/* Drops what editors add: a byte-order mark, and the end of the line. */
static void trim(char *secret, size_t length)
{
    const size_t skip = encoding_mark_length(secret, length);

    while (length > skip && strchr("\r\n", secret[length - 1]))
        length--;
    memmove(secret, secret + skip, length - skip);
    secret[length - skip] = '\0';
}

int secret_read(const char *path, char secret[MAX_SECRET + 1],
                struct error *err)
{
    FILE *file = fopen(path, "re");

    if (!file)
        return error_system(err, errno, "read %s", path);

    const size_t length = fread(secret, 1, MAX_SECRET, file);
    const int failure = ferror(file) ? errno : 0;

    fclose(file);
    if (failure)
        return error_system(err, failure, "read %s", path);
    secret[length] = '\0';

    const bool is_text = length < MAX_SECRET && strlen(secret) == length;

    trim(secret, length);
    if (!is_text || !secret[0] || strpbrk(secret, "\r\n"))
        return error_set(err, EINVAL,
                         "%s must hold the secret alone, as one line of text",
                         path);
    return 0;
}
