#include "store/disk/guard.h"

#include <errno.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>

/* A signal handler has no argument to carry these in. */
static _Thread_local sigjmp_buf *volatile escape;
static struct sigaction earlier;

static void on_bus_error(int number)
{
    if (escape)
        siglongjmp(*escape, 1);
    /* Not ours. The fault comes again on return, to the earlier handler. */
    sigaction(number, &earlier, NULL);
}

static void install(void)
{
    /* With SA_NODEFER there is no signal mask to restore, which would cost a
     * system call for each copy. */
    const struct sigaction action = { .sa_handler = on_bus_error,
                                      .sa_flags = SA_NODEFER };

    sigaction(SIGBUS, &action, &earlier);
}

void guard_install(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, install);
}

int guard_copy(void *to, const void *from, size_t size)
{
    sigjmp_buf here;

    if (sigsetjmp(here, 0)) {
        escape = NULL;
        return -EIO;
    }
    escape = &here;
    atomic_signal_fence(memory_order_seq_cst);
    memcpy(to, from, size);
    atomic_signal_fence(memory_order_seq_cst);
    escape = NULL;
    return 0;
}
