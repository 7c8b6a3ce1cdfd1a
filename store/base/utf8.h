/* utf8.h: telling characters from other bytes. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* The length of the valid UTF-8 sequence that starts the text, and its code
 * point; 0 if there is none. */
size_t utf8_decode(const char *text, size_t length, uint32_t *code_point);
