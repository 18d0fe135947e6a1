// Preloaded, it counts the sampling signals, and the calls of the allocator while the agent's handler of one runs.
// With WATCH_ALLOCATE set it allocates there itself, to show that it would notice.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

void *__libc_malloc(size_t), *__libc_calloc(size_t, size_t), *__libc_realloc(void *, size_t);
void *__libc_memalign(size_t, size_t), __libc_free(void *);

static __thread int inside __attribute__((tls_model("initial-exec")));
static int signals, allocations, allocates;
static struct sigaction inner[NSIG];

static void note(void) {
    if (inside) __atomic_add_fetch(&allocations, 1, __ATOMIC_RELAXED);
}

void *malloc(size_t size) { return note(), __libc_malloc(size); }
void *calloc(size_t count, size_t size) { return note(), __libc_calloc(count, size); }
void *realloc(void *block, size_t size) { return note(), __libc_realloc(block, size); }
void free(void *block) { note(), __libc_free(block); }
int posix_memalign(void **block, size_t alignment, size_t size) {
    return note(), (*block = __libc_memalign(alignment, size)) ? 0 : 12;
}

static void watch(int signal, siginfo_t *info, void *context) {
    inside = 1;
    inner[signal].sa_sigaction(signal, info, context);
    if (allocates) free(NULL);
    inside = 0;
    __atomic_add_fetch(&signals, 1, __ATOMIC_RELAXED);
}

static void *wrap(void *unused) {
    for (int wrapped = 0; wrapped < 2; usleep(200)) {
        for (int signal = SIGVTALRM; signal <= SIGPROF; signal++) {
            struct sigaction action;
            sigaction(signal, NULL, &action);
            if (action.sa_flags & SA_SIGINFO && action.sa_sigaction != watch) {
                inner[signal] = action;
                action.sa_sigaction = watch;
                wrapped += sigaction(signal, &action, NULL) == 0;
            }
        }
    }
    return NULL;
}

__attribute__((constructor)) static void begin(void) {
    pthread_t thread;
    allocates = getenv("WATCH_ALLOCATE") != NULL;
    pthread_create(&thread, NULL, wrap, NULL);
}

__attribute__((destructor)) static void end(void) { printf("signals=%d allocations=%d\n", signals, allocations); }
