/* secret.h: a token or password, from a file that holds it alone. */
#pragma once

#include "store/base/error.h"

enum {
    MAX_SECRET = 16384
};

/* Gives one line of text that is not empty. */
int secret_read(const char *path, char secret[MAX_SECRET + 1],
                struct error *err);
