/* files.h: files, and the terminal, as rrdfsctl's commands use them. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

#include "store/base/buf.h"

/* Prints one line. Names in it cannot move the terminal. */
void say(FILE *stream, const char *format, ...) PRINTF_LIKE(2, 3);

/* Prints the error, and returns EXIT_FAILURE. */
int give_up(const struct error *err);

void close_descriptor(const int *descriptor); /* takes -1; fits AUTO() */

/* "directory/name", to free(); NULL without memory. */
char *path_join(const char *directory, const char *name);

/* Whether that is a regular file. */
bool file_exists(const char *directory, const char *name);

typedef int piece_fn(void *context, const char *data, size_t size,
                     struct error *err);

/* Gives `take` the file's content piece by piece, unpacked if it is gzip. */
int file_stream(const char *path, piece_fn *take, void *context,
                struct error *err);

int file_read(const char *path, struct buf *out, struct error *err);

int file_write_all(int descriptor, const char *data, size_t size,
                   struct error *err);

/* Puts the last line of directory/errors, if it is about `file`, in the place
 * of an errno's bare text. */
int error_from_mount(const char *directory, const char *file,
                     struct error *err);
