/* inlining.h: where the path of a sample needs the compiler's choice made. */
#pragma once

/* Compiled into each caller, so that tests of constant arguments vanish. */
#define SPECIALIZED static inline __attribute__((always_inline))

/* Kept out of its caller, whose usual path then stays in registers. */
#define OUT_OF_LINE static __attribute__((noinline))
