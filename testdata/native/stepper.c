// The native methods of Stepped.java. The processor traps after each instruction, which is then sampled by replaying one
// of the agent's own signals. So a test sees every instruction, and not only the few that a timer finds.
#define _GNU_SOURCE
#include <jni.h>
#include <signal.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

#define TRAP_FLAG 0x100
#define PLACES (1 << 22)

static struct sigaction agent;
static siginfo_t model;
static volatile long thread, has_model, is_stepping;
static unsigned char seen[PLACES];
static struct { greg_t start, end; } generated[16];

// Only the code cache is both writable and executable.
static void find_generated_code(void) {
    FILE *maps = fopen("/proc/self/maps", "r");
    char rights[5];
    for (int n = 0; n < 15 && fscanf(maps, "%llx-%llx %4s%*[^\n]", &generated[n].start, &generated[n].end, rights) == 3;) {
        if (rights[1] == 'w' && rights[2] == 'x') n++;
        else generated[n].end = 0;
    }
    fclose(maps);
}

// Libraries have far more instructions, so each of theirs counts only once.
static int is_wanted(greg_t pc) {
    for (int n = 0; generated[n].end; n++) {
        if (generated[n].start <= pc && pc < generated[n].end) return 1;
    }
    unsigned char *mark = &seen[(pc * 0x9e3779b97f4a7c15ul >> 32) % PLACES], was_seen = *mark;
    *mark = 1;
    return !was_seen;
}

static void copy_signal(int signal, siginfo_t *info, void *context) {
    if (syscall(SYS_gettid) == thread) model = *info, has_model = 1;
    agent.sa_sigaction(signal, info, context);
}

static void on_step(int signal, siginfo_t *info, void *context) {
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    if (!is_stepping) registers[REG_EFL] &= ~TRAP_FLAG;
    else if (is_wanted(registers[REG_RIP])) agent.sa_sigaction(SIGPROF, &model, context);
}

JNIEXPORT void JNICALL Java_Stepped_prepare(JNIEnv *jni, jclass class) {
    find_generated_code();
    sigaction(SIGPROF, NULL, &agent);
    struct sigaction action = agent;
    thread = syscall(SYS_gettid);
    action.sa_sigaction = copy_signal;
    sigaction(SIGPROF, &action, NULL);
    while (!has_model) {}
    sigaction(SIGPROF, &agent, NULL);
    action.sa_sigaction = on_step;
    sigaction(SIGTRAP, &action, NULL);
}

static void set_trap_flag(int signal, siginfo_t *info, void *context) {
    ((ucontext_t *)context)->uc_mcontext.gregs[REG_EFL] |= TRAP_FLAG;
}

JNIEXPORT void JNICALL Java_Stepped_begin(JNIEnv *jni, jclass class) {
    struct sigaction action = {.sa_sigaction = set_trap_flag, .sa_flags = SA_SIGINFO};
    sigaction(SIGUSR1, &action, NULL);
    is_stepping = 1;
    syscall(SYS_tgkill, getpid(), thread, SIGUSR1);
}

JNIEXPORT void JNICALL Java_Stepped_end(JNIEnv *jni, jclass class) { is_stepping = 0; }

JNIEXPORT jint JNICALL Java_Stepped_run_1jni_1native(JNIEnv *jni, jclass class, jint x) {
    return (*jni)->CallStaticIntMethod(jni, class, (*jni)->GetStaticMethodID(jni, class, "run_jni_native_back", "(I)I"), x);
}
