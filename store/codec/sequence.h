/* sequence.h: 64-bit numbers in few bits. The reader knows how many. */
#pragma once

#include "store/codec/bits.h"

/* A head of a few numbers, and then two codes at most for each. */
#define SEQUENCE_MAX_BYTES(count) ((2 * (size_t)(count) + 8) * CODE_MAX_BYTES)

/* Works in `numbers`, and leaves them changed. */
void sequence_write(struct bit_writer *out, uint64_t *numbers, size_t count);

void sequence_read(struct bit_reader *in, uint64_t *numbers, size_t count);
