import java.io.File;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.nio.channels.Selector;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.ReentrantLock;
import jfrtool.Profiler;
import jfrtool.Scope;

/**
 * Usage: Chaos SECONDS OPTIONS ACTIVITY...
 *
 * Does each activity over and over on a thread of its own, and then calls System.exit while they run. It exits with 0 and
 * prints one line if each has got on, and nothing unexpected was thrown. OPTIONS are for the recordings of "restart".
 */
public class Chaos {
    interface Activity { void once() throws Throwable; }

    public static final class Redefined {
        static long work(int depth) { return depth == 0 ? Helper.compute(20_000) : work(depth - 1) + 1; }
    }

    private static final Object MONITOR = new Object();
    private static final ReentrantLock LOCK = new ReentrantLock();

    static Map<String, Activity> activities(String options) throws Exception {
        byte[] payload = Churn.payloadBytes();
        byte[] redefined = java.nio.file.Files.readAllBytes(
                new File(new File(Chaos.class.getProtectionDomain().getCodeSource().getLocation().toURI()), "Chaos$Redefined.class").toPath());
        Map<String, Activity> all = new LinkedHashMap<>();
        all.put("threads", () -> together(() -> Helper.compute(50_000), () -> Thread.currentThread().setName("renamed")));
        all.put("unload", () -> {
            Churn.loadAndRun(payload);
            if (random(20) == 0) {
                System.gc();
            }
        });
        all.put("redefine", () -> together(() -> Helper.redefine(Redefined.class, redefined), () -> Redefined.work(50)));
        all.put("deoptimise", () -> new Stubs(Stubs.Phase.values(), 0).turn());
        all.put("overflow", () -> {
            try {
                overflow(0);
            } catch (StackOverflowError expected) {
                Helper.sink++;
            }
        });
        all.put("exhaust", () -> {
            for (List<long[]> hoard = new ArrayList<>(); ; ) {
                hoard.add(new long[1 << 16]);
            }
        });
        all.put("dlopen", () -> Helper.usePlugin(System.getProperty("plugin")));
        all.put("spawn", () -> {
            new ProcessBuilder("/bin/true").start().waitFor();
            Helper.fork();
        });
        all.put("deaf", Helper::runDeafThread);
        all.put("upcall", () -> Helper.callBack(() -> Helper.callBack(() -> Helper.spin(100_000))));
        all.put("select", () -> {
            try (Selector selector = Selector.open()) {
                selector.select(20);
            }
        });
        all.put("contend", () -> together(Chaos::contend, Chaos::contend));
        all.put("scopes", () -> {
            Scope outer = Profiler.openScope(1, random(1000) + 1, 1, "operation " + random(1000)).setAttribute("tenant", "t" + random(9));
            together(outer::close, () -> Profiler.openScope(1, 2, 1, "left open"));
            outer.close();
        });
        all.put("restart", () -> {
            Thread.sleep(random(30));
            Profiler.stop();
            Profiler.start(options);
        });
        try {
            MethodHandle virtual = MethodHandles.lookup().unreflect(Class.forName("Frozen").getMethod("once"));
            all.put("virtual", () -> { virtual.invoke(); });
        } catch (ClassNotFoundException | UnsupportedClassVersionError older) {
            all.put("virtual", all.get("threads"));
        }
        return all;
    }

    public static void main(String[] args) throws Exception {
        Helper.load();
        if (Boolean.getBoolean("handleFaults")) {
            Helper.handleFaults();
        }
        Map<String, Activity> all = activities(args[1]);
        List<AtomicLong> counts = new ArrayList<>();
        boolean exhausts = java.util.Arrays.asList(args).contains("exhaust");
        java.util.concurrent.CountDownLatch go = new java.util.concurrent.CountDownLatch(1);
        for (int i = 2; i < args.length; i++) {
            Activity activity = all.get(args[i]);
            AtomicLong count = new AtomicLong();
            counts.add(count);
            Thread thread = new Thread(null, () -> repeat(go, activity, count, exhausts), args[i], 512 << 10);
            thread.setDaemon(true);
            thread.start();
        }
        Thread.setDefaultUncaughtExceptionHandler((thread, thrown) -> check(thrown, exhausts));
        byte[] done = "done\n".getBytes();
        // Loads what exiting needs while there is memory.
        Runtime.getRuntime().addShutdownHook(new Thread());
        System.out.flush();
        go.countDown();
        long deadline = System.nanoTime() + (long) (Double.parseDouble(args[0]) * 1e9);
        for (int i = 0; i < counts.size(); ) {
            try {
                Thread.sleep(10);
            } catch (OutOfMemoryError expected) {
                continue;
            }
            i += System.nanoTime() - deadline > 0 && counts.get(i).get() > 0 ? 1 : 0;
        }
        stopping = true;
        Thread.sleep(exhausts ? 500 : 0);
        System.out.write(done, 0, done.length);
        System.exit(0);
    }

    static volatile boolean stopping;

    static void repeat(java.util.concurrent.CountDownLatch go, Activity activity, AtomicLong count, boolean exhausts) {
        while (!(stopping && exhausts)) {
            try {
                go.await();
                activity.once();
            } catch (Throwable thrown) {
                check(thrown, exhausts);
            }
            count.incrementAndGet();
        }
    }

    /** Without memory, anything may be thrown. */
    static void check(Throwable thrown, boolean exhausts) {
        if (!exhausts) {
            thrown.printStackTrace();
            Runtime.getRuntime().halt(3);
        }
    }

    static int random(int bound) { return ThreadLocalRandom.current().nextInt(bound); }

    static long overflow(long x) { return overflow(x + 1) + Helper.compute(1); }

    static void together(Runnable first, Runnable second) throws InterruptedException {
        Thread[] threads = {new Thread(first), new Thread(second)};
        for (Thread thread : threads) {
            thread.start();
        }
        for (Thread thread : threads) {
            thread.join();
        }
    }

    static void contend() {
        for (int i = 0; i < 50; i++) {
            synchronized (MONITOR) {
                Helper.compute(5000);
            }
            LOCK.lock();
            try {
                Helper.compute(5000);
            } finally {
                LOCK.unlock();
            }
        }
    }
}
