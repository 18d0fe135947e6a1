// A library that is loaded, used and unloaded, with thread-local storage of its own.
#include <stdlib.h>

static __thread unsigned long state[64];

void plugin_work(void) {
    for (int i = 0; i < 2000; i++) {
        void *volatile block = malloc(4096);
        for (int j = 0; j < 200; j++) state[j & 63] = state[(j + 1) & 63] * 31 + j;
        free(block);
    }
}
