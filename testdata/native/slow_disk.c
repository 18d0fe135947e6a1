// Preloaded, it lets the process write half a megabyte a second.
#define _GNU_SOURCE
#include <sys/syscall.h>
#include <unistd.h>

ssize_t write(int descriptor, const void *bytes, size_t count) {
    count = count < 100000 ? count : 100000;
    usleep(2 * count);
    return syscall(SYS_write, descriptor, bytes, count);
}
