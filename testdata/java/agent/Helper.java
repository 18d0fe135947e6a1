import java.lang.management.ManagementFactory;

/** The methods of native/helper.c, whose path is the property "helper", and what several programs share. */
public final class Helper {
    static volatile long sink;

    static void load() { System.load(System.getProperty("helper")); }

    static native void spin(long rounds);
    static native void callBack(Runnable task);
    static native long allocate(int size);
    static native void free(long block);
    static native boolean poll(int millis);
    static native void usePlugin(String path);
    static native void fork();
    static native void runDeafThread();
    static native void handleFaults();
    static native void handleSigprof();
    static native int raiseSigprof();
    static native void crash();
    static native void askForSignalStacks();
    static native void spinOnTinyStack(long rounds);
    static native void workInKernel();
    static native int signalOthers();
    static native boolean staysLoaded(String path);
    static native void redefine(Class<?> target, byte[] bytes);

    static long cpuNanos() { return ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime(); }

    /** About a microsecond of compiled arithmetic for each thousand steps. */
    static long compute(int steps) {
        long x = sink | 1;
        for (int i = 0; i < steps; i++) {
            x = (x ^ (x >>> 29)) * 0x9E3779B97F4A7C15L;
        }
        return sink = x;
    }

    /** Runs a task until this thread has used so much CPU time. */
    static void repeat(long millis, Runnable task) {
        for (long end = cpuNanos() + millis * 1_000_000; cpuNanos() < end; ) {
            task.run();
        }
    }

    static void burn(long millis) { repeat(millis, () -> compute(100_000)); }
}
