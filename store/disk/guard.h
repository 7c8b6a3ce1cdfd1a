/* guard.h: copying to and from a mapping whose file may fail.
 *
 * A truncated file or a failing disk raises SIGBUS in whoever touches the
 * page. Here that becomes an error. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Once in a process is enough; more does no harm. */
void guard_install(void);

/* memcpy(), or -EIO. */
int guard_copy(void *to, const void *from, size_t size);

/* For where a jump cannot be made, or costs too much. Between these two,
 * a page that fails this thread is replaced by one of zeros. The second says
 * whether that happened. They do not nest. */
void guard_begin_patching(void);
bool guard_end_patching(void);
