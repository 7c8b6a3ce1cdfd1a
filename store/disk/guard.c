#include "store/disk/guard.h"

#include <errno.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* A signal handler has no argument to carry these in. */
static _Thread_local sigjmp_buf *volatile escape;
static _Thread_local volatile bool patching, patched;
static struct sigaction earlier;
static size_t page_bytes;

static bool patch(char *address)
{
    patched = true;
    return mmap(address - (uintptr_t)address % page_bytes, page_bytes,
                PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED,
                -1, 0) != MAP_FAILED;
}

static void on_bus_error(int number, siginfo_t *fault, void *context)
{
    (void)context;
    if (escape)
        siglongjmp(*escape, 1);
    if (patching && patch(fault->si_addr))
        return;
    /* Not ours. The fault comes again on return, to the earlier handler. */
    sigaction(number, &earlier, NULL);
}

static void install(void)
{
    /* With SA_NODEFER there is no signal mask to restore, which would cost a
     * system call for each copy. */
    const struct sigaction action = { .sa_sigaction = on_bus_error,
                                      .sa_flags = SA_NODEFER | SA_SIGINFO };

    page_bytes = (size_t)sysconf(_SC_PAGESIZE);
    sigaction(SIGBUS, &action, &earlier);
}

void guard_install(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, install);
}

void guard_begin_patching(void)
{
    patching = true;
    patched = false;
    atomic_signal_fence(memory_order_seq_cst);
}

bool guard_end_patching(void)
{
    atomic_signal_fence(memory_order_seq_cst);
    patching = false;
    return patched;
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
