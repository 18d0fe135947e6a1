// The native methods of Helper.java: what JNI libraries do that a profiler must see, or must survive.
#define _GNU_SOURCE
#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <jvmti.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#define NATIVE(type, name) JNIEXPORT type JNICALL Java_Helper_##name
#define FRAME __attribute__((noinline, noclone))

static volatile unsigned long sink;
static __thread unsigned long per_thread;

FRAME void helper_inner(long rounds) {
    for (long i = 0; i < rounds; i++) sink = sink * 31 + i;
}

FRAME void helper_outer(long rounds) {
    helper_inner(rounds);
    per_thread++;
}

NATIVE(void, spin)(JNIEnv *jni, jclass class, jlong rounds) {
    helper_outer(rounds);
    sink++;
}

NATIVE(void, callBack)(JNIEnv *jni, jclass class, jobject task) {
    (*jni)->CallVoidMethod(jni, task, (*jni)->GetMethodID(jni, (*jni)->GetObjectClass(jni, task), "run", "()V"));
    sink++;
}

NATIVE(jlong, allocate)(JNIEnv *jni, jclass class, jint size) {
    void *block = size % 3 == 0 ? malloc(size) : size % 3 == 1 ? calloc(1, size) : realloc(malloc(8), size);
    sink++;
    return (jlong)block;
}

NATIVE(void, free)(JNIEnv *jni, jclass class, jlong block) { free((void *)block); }

// Waits as code does that does not expect a signal. Gives whether it was interrupted.
NATIVE(jboolean, poll)(JNIEnv *jni, jclass class, jint millis) { return poll(NULL, 0, millis) < 0 && errno == EINTR; }

NATIVE(void, usePlugin)(JNIEnv *jni, jclass class, jstring path) {
    const char *name = (*jni)->GetStringUTFChars(jni, path, NULL);
    void *plugin = dlopen(name, RTLD_LAZY);
    if (!plugin) abort();
    ((void (*)(void))dlsym(plugin, "plugin_work"))();
    dlclose(plugin);
    (*jni)->ReleaseStringUTFChars(jni, path, name);
}

NATIVE(void, fork)(JNIEnv *jni, jclass class) {
    pid_t child = fork();
    if (child == 0) {
        for (int i = 0; i < 1000; i++) free((void *)(sink = (unsigned long)malloc(100000)));
        _exit(0);
    }
    int status = 0;
    while (child > 0 && waitpid(child, &status, 0) < 0 && errno == EINTR) {}
    if (status != 0) abort();
}

static void *deaf_thread(void *unused) {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    for (int i = 0; i < 200; i++) {
        free((void *)(sink = (unsigned long)malloc(20000)));
        helper_outer(5000);
    }
    return NULL;
}

// A thread that the JVM knows nothing of, and that blocks every signal.
NATIVE(void, runDeafThread)(JNIEnv *jni, jclass class) {
    pthread_t thread;
    if (pthread_create(&thread, NULL, deaf_thread, NULL) == 0) pthread_join(thread, NULL);
}

static struct sigaction earlier;

static void on_fault(int signal, siginfo_t *info, void *context) { earlier.sa_sigaction(signal, info, context); }

// As another runtime does: its handler runs first, and passes on what is not its own.
NATIVE(void, handleFaults)(JNIEnv *jni, jclass class) {
    sigaction(SIGSEGV, NULL, &earlier);
    struct sigaction own = earlier;
    own.sa_sigaction = on_fault;
    sigaction(SIGSEGV, &own, NULL);
}

// As Go does, whose functions run on stacks too small for a handler.
NATIVE(void, askForSignalStacks)(JNIEnv *jni, jclass class) {
    struct sigaction action;
    sigaction(SIGSEGV, NULL, &action);
    action.sa_flags |= SA_ONSTACK;
    sigaction(SIGSEGV, &action, NULL);
}

NATIVE(void, spinOnTinyStack)(JNIEnv *jni, jclass class, jlong rounds) {
    static char for_signals[32 << 10];
    static ucontext_t caller, tiny;
    char *pages = mmap(NULL, 16 << 12, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), *last = pages + (15 << 12);
    mprotect(last, 1 << 12, PROT_READ | PROT_WRITE);
    sigaltstack(&(stack_t){.ss_sp = for_signals, .ss_size = sizeof for_signals}, NULL);
    getcontext(&tiny);
    tiny.uc_stack = (stack_t){.ss_sp = last, .ss_size = 512};
    tiny.uc_link = &caller;
    makecontext(&tiny, (void (*)(void))helper_inner, 1, (long)rounds);
    swapcontext(&caller, &tiny);
    sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL);
}

// Two system calls that take milliseconds.
NATIVE(void, workInKernel)(JNIEnv *jni, jclass class) {
    munmap(mmap(NULL, 8 << 20, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0), 8 << 20);
}

static void ignore(int signal) {}

// Cuts short the sleep of every other thread. Gives how many it has reached.
NATIVE(jint, signalOthers)(JNIEnv *jni, jclass class) {
    sigaction(SIGURG, &(struct sigaction){.sa_handler = ignore}, NULL);
    int reached = 0;
    DIR *threads = opendir("/proc/self/task");
    for (struct dirent *entry; (entry = readdir(threads));) {
        long thread = atol(entry->d_name);
        if (thread && thread != syscall(SYS_gettid)) reached += syscall(SYS_tgkill, getpid(), thread, SIGURG) == 0;
    }
    closedir(threads);
    return reached;
}

// Whether a library is still there after it was opened and closed.
NATIVE(jboolean, staysLoaded)(JNIEnv *jni, jclass class, jstring path) {
    const char *name = (*jni)->GetStringUTFChars(jni, path, NULL);
    void *plugin = dlopen(name, RTLD_LAZY), *function = dlsym(plugin, "plugin_work");
    (*jni)->ReleaseStringUTFChars(jni, path, name);
    helper_inner(20000);
    dlclose(plugin);
    Dl_info found;
    return dladdr(function, &found) != 0;
}

static int own_signals;

static void on_own_signal(int signal) { __atomic_add_fetch(&own_signals, 1, __ATOMIC_RELAXED); }

NATIVE(void, handleSigprof)(JNIEnv *jni, jclass class) { signal(SIGPROF, on_own_signal); }

// Gives how many have reached the handler above.
NATIVE(jint, raiseSigprof)(JNIEnv *jni, jclass class) {
    raise(SIGPROF);
    return own_signals;
}

NATIVE(void, crash)(JNIEnv *jni, jclass class) { *(volatile int *)16 = 1; }

NATIVE(void, redefine)(JNIEnv *jni, jclass class, jclass target, jbyteArray bytes) {
    static jvmtiEnv *jvmti;
    if (!jvmti) {
        JavaVM *vm;
        jvmtiCapabilities wanted = {.can_redefine_classes = 1};
        (*jni)->GetJavaVM(jni, &vm);
        (*vm)->GetEnv(vm, (void **)&jvmti, JVMTI_VERSION_1_2);
        (*jvmti)->AddCapabilities(jvmti, &wanted);
    }
    jbyte *content = (*jni)->GetByteArrayElements(jni, bytes, NULL);
    if (!content) return;
    jvmtiClassDefinition definition = {target, (*jni)->GetArrayLength(jni, bytes), (unsigned char *)content};
    (*jvmti)->RedefineClasses(jvmti, 1, &definition);
    (*jni)->ReleaseByteArrayElements(jni, bytes, content, JNI_ABORT);
}
