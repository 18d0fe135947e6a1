import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.LongSupplier;
import jdk.jfr.Event;
import jdk.jfr.Recording;
import jdk.jfr.StackTrace;
import jfrtool.Profiler;

/** Usage: Work NAME. A fixed amount of one kind of work, under 50 frames, for scripts/bench-agent. */
public class Work {
    static final ThreadMXBean THREADS = ManagementFactory.getThreadMXBean();
    static final ReentrantLock LOCK = new ReentrantLock();
    static volatile Object sink;

    public static void main(String[] args) throws Exception {
        Helper.load();
        switch (args[0]) {
            case "compute" -> {
                // The agent changes to perf events after a second. Timers would give fewer signals than the peer gets.
                Thread.sleep(1300);
                under(50, 500, () -> Helper.compute(1_000_000));
            }
            case "allocate" -> under(50, 10_000_000, () -> sink = new byte[500]);
            case "malloc" -> under(50, 10_000_000, () -> Helper.free(Helper.allocate(300)));
            case "contend" -> Chaos.together(Work::contend, Work::contend);
            default -> scopes();
        }
    }

    static void under(int depth, int times, Runnable task) {
        if (depth > 0) {
            under(depth - 1, times, task);
            return;
        }
        for (int i = 0; i < times; i++) {
            task.run();
        }
    }

    /** The owner sleeps, so that nearly each entry waits. */
    static void contend() {
        under(50, 2500, () -> {
            synchronized (THREADS) {
                java.util.concurrent.locks.LockSupport.parkNanos(20_000);
            }
            LOCK.lock();
            java.util.concurrent.locks.LockSupport.parkNanos(20_000);
            LOCK.unlock();
        });
    }

    @StackTrace(false)
    static final class ScopeEvent extends Event {
        long traceId, spanId, parentId, localRootSpanId, cpuTime;
        String operationName;
    }

    /** Prints the nanoseconds of each, as the median of short batches that take turns. */
    static void scopes() throws Exception {
        String[] names = {"clocks", "jdk", "scope", "context"};
        LongSupplier[] batches = {Work::clocks, Work::jdkEvents, Work::ownScopes, Work::contexts};
        long[][] times = new long[names.length][1500];
        try (Recording recording = new Recording()) {
            recording.start();
            for (int round = 0; round < times[0].length; round++) {
                for (int i = 0; i < names.length; i++) {
                    long start = System.nanoTime();
                    Helper.sink = batches[i].getAsLong();
                    times[i][round] = System.nanoTime() - start;
                }
            }
        }
        for (int i = 0; i < names.length; i++) {
            java.util.Arrays.sort(times[i]);
            System.out.printf("%s=%.1f ", names[i], times[i][times[i].length / 2] / (double) BATCH);
        }
        System.out.println();
    }

    static final int BATCH = 500;

    static long clocks() {
        long sum = 0;
        for (int i = 0; i < BATCH; i++) {
            sum += THREADS.getCurrentThreadCpuTime() - THREADS.getCurrentThreadCpuTime();
        }
        return sum;
    }

    static long jdkEvents() {
        for (int i = 0; i < BATCH; i++) {
            ScopeEvent event = new ScopeEvent();
            long cpu = THREADS.getCurrentThreadCpuTime();
            event.begin();
            event.end();
            event.cpuTime = THREADS.getCurrentThreadCpuTime() - cpu;
            event.traceId = event.spanId = event.localRootSpanId = i;
            event.operationName = "checkout";
            event.commit();
        }
        return 0;
    }

    static long ownScopes() {
        for (int i = 0; i < BATCH; i++) {
            Profiler.openScope(i, i, i, "checkout").close();
        }
        return 0;
    }

    static long contexts() {
        for (int i = 0; i < BATCH; i++) {
            Profiler.openContext(i, i).close();
        }
        return 0;
    }
}
