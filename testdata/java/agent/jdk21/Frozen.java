import java.lang.invoke.MethodHandles;
import java.lang.invoke.MutableCallSite;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.locks.ReentrantLock;
import jdk.internal.vm.Continuation;
import jdk.internal.vm.ContinuationScope;
import jfrtool.Profiler;
import jfrtool.Scope;

/**
 * Usage: Frozen SECONDS CASE...
 *
 * Virtual threads, each named after its case, whose callers are frozen while they work in burn(). Collections run
 * throughout. The tests know the frames of each case exactly.
 */
public class Frozen {
    interface Step { long take(); }

    static final int DEPTH = 40;
    static final ContinuationScope INNER = new ContinuationScope("inner");
    static final MutableCallSite SITE = new MutableCallSite(MethodHandles.constant(int.class, 1));
    static final java.lang.invoke.MethodHandle CONSTANT = SITE.dynamicInvoker();
    static int steps = 200_000;

    public static void main(String[] args) throws Exception {
        Helper.load();
        if (args[1].equals("many")) {
            many();
        } else if (args[1].equals("locks")) {
            locks();
        } else {
            long deadline = System.nanoTime() + (long) (Double.parseDouble(args[0]) * 1e9);
            List<Thread> threads = new ArrayList<>();
            for (String name : java.util.Arrays.copyOfRange(args, 1, args.length)) {
                threads.add(Thread.ofVirtual().name(name).start(() -> root(name, deadline)));
            }
            for (int round = 0; System.nanoTime() - deadline < 0; round++) {
                Thread.sleep(40);
                System.gc();
                if (round % 8 == 0) {
                    SITE.setTarget(MethodHandles.constant(int.class, round));
                }
            }
            for (Thread thread : threads) {
                thread.join();
            }
        }
    }

    /** For Chaos. */
    public static void once() throws InterruptedException {
        List<Thread> threads = new ArrayList<>();
        for (String name : List.of("plain", "wide", "deoptimised", "nested", "native")) {
            threads.add(Thread.ofVirtual().name(name).start(() -> {
                try (Scope scope = Profiler.openScope(1, 5, 5, name)) {
                    root(name, System.nanoTime() + 5_000_000);
                    Chaos.contend();
                }
            }));
        }
        for (Thread thread : threads) {
            thread.join();
        }
    }

    static void root(String name, long deadline) {
        do {
            // Most turns are short, so that the callers get compiled.
            for (int i = 0; i < 100; i++) {
                turn(name, i == 0 ? steps * 10 : 10);
            }
        } while (System.nanoTime() - deadline < 0);
    }

    static void turn(String name, int steps) {
        switch (name) {
            case "plain" -> descend(DEPTH, () -> resume(steps));
            case "wide" -> descend(DEPTH, () -> Wide.enter(5, () -> resume(steps)));
            case "deoptimised" -> dependent(DEPTH, () -> resume(steps));
            case "nested" -> descend(DEPTH, () -> nest(steps));
            default -> descend(DEPTH, () -> resumeInNative(steps));
        }
    }

    static long descend(int depth, Step next) { return 1 + (depth == 1 ? next.take() : descend(depth - 1, next)); }

    /** Its compiled code is thrown away whenever the call site changes, also while it is frozen. */
    static long dependent(int depth, Step next) {
        try {
            return (int) CONSTANT.invokeExact() + (depth == 1 ? next.take() : dependent(depth - 1, next));
        } catch (Throwable thrown) {
            throw new AssertionError(thrown);
        }
    }

    static long resume(int steps) {
        Thread.yield();
        return burn(steps);
    }

    static long resumeInNative(int steps) {
        Thread.yield();
        Helper.spin(steps / 4);
        return 0;
    }

    /** Both the virtual thread's continuation and one inside it have frozen frames. */
    static long nest(int steps) {
        Continuation inner = new Continuation(INNER, () -> descend(DEPTH / 2, () -> {
            Continuation.yield(INNER);
            return burn(steps);
        }));
        inner.run();
        Thread.yield();
        inner.run();
        return 0;
    }

    static long burn(int steps) { return Helper.compute(steps); }

    /** Each thread's name is its span id. Its work is in inScope(), and then in outside(). */
    static void many() throws InterruptedException {
        List<Thread> threads = new ArrayList<>();
        for (int i = 1; i <= 10_000; i++) {
            long span = i;
            threads.add(Thread.ofVirtual().name("" + span).start(() -> {
                try (Scope scope = Profiler.openScope(7, span, span + 1, "request")) {
                    inScope();
                    java.util.concurrent.locks.LockSupport.parkNanos(20_000_000);
                    inScope();
                }
                Thread.yield();
                outside();
            }));
        }
        for (Thread thread : threads) {
            thread.join();
        }
    }

    static void inScope() { Helper.compute(30_000); }

    static void outside() { Helper.compute(30_000); }

    static final class Monitor { }

    /** A virtual thread waits 100 ms for a lock and for a monitor, three times each. */
    static void locks() throws InterruptedException {
        ReentrantLock lock = new ReentrantLock();
        Monitor monitor = new Monitor();
        for (int i = 0; i < 3; i++) {
            lock.lock();
            Thread waiter = holdWhile(() -> takeLock(lock));
            lock.unlock();
            waiter.join();
            synchronized (monitor) {
                waiter = holdWhile(() -> enterMonitor(monitor));
            }
            waiter.join();
        }
    }

    static Thread holdWhile(Runnable wait) throws InterruptedException {
        Thread waiter = Thread.ofVirtual().name("waiter").start(() -> {
            try (Scope scope = Profiler.openContext(9, 9)) {
                wait.run();
            }
        });
        while (waiter.getState() != Thread.State.WAITING && waiter.getState() != Thread.State.BLOCKED) {
            Thread.sleep(1);
        }
        Thread.sleep(100);
        return waiter;
    }

    static void takeLock(ReentrantLock lock) {
        lock.lock();
        lock.unlock();
    }

    static void enterMonitor(Monitor monitor) {
        synchronized (monitor) {
            Helper.sink++;
        }
    }
}
