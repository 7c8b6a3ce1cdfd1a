/* inlining.h: where the path of a sample needs the compiler's choice made. */
#pragma once

/* Compiled into each caller, so that tests of constant arguments vanish. */
#define SPECIALIZED static inline __attribute__((always_inline))

/* Kept out of its caller, whose usual path then stays in registers. */
#define OUT_OF_LINE static __attribute__((noinline))

/* Has all that it calls compiled into it, from other files too where the build
 * optimises at link time. What is OUT_OF_LINE or RARE stays out. */
#define FLATTENED static __attribute__((flatten, noinline))

/* For a function of any linkage that few samples reach. */
#define RARE __attribute__((noinline))

#define unlikely(condition) __builtin_expect(!!(condition), 0)
