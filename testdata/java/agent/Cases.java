import java.util.ArrayList;
import java.util.List;
import jfrtool.Profiler;
import jfrtool.Scope;

/** Usage: Cases NAME [ARGUMENT...]. Runs the method of that name: one small program for each test of the agent. */
public class Cases {
    static String[] arguments;

    public static void main(String[] args) throws Exception {
        arguments = args;
        Cases.class.getDeclaredMethod(args[0]).invoke(null);
    }

    static void burn() { Helper.burn(Long.parseLong(arguments[1])); }

    /** Says that it runs, and then works until its input ends. */
    static void serve() throws Exception {
        Thread worker = new Thread(() -> Helper.burn(600_000), "worker");
        worker.setDaemon(true);
        worker.start();
        System.out.println("ready api=" + Profiler.isAvailable());
        while (System.in.read() >= 0) {
            System.out.println("api=" + Profiler.isAvailable());
        }
    }

    static void exit() { System.exit(Integer.parseInt(arguments[1])); }

    static void inNative() {
        Helper.load();
        Helper.repeat(150, () -> Helper.callBack(() -> Helper.spin(200_000)));
    }

    /** The library is loaded during a recording without native frames, and profiled in the next. */
    static void loadedEarlier() {
        Profiler.start("cpu=1ms,cstack=no,file=" + arguments[1]);
        inNative();
        Profiler.stop();
        Profiler.start("cpu=1ms,cstack=dwarf,file=" + arguments[2]);
        inNative();
    }

    static void poll() {
        Helper.load();
        int interrupted = 0;
        for (int i = 0; i < 5; i++) {
            interrupted += Helper.poll(200) ? 1 : 0;
        }
        System.out.println("interrupted=" + interrupted);
    }

    static void ownSigprof() {
        Helper.load();
        Helper.handleSigprof();
        Profiler.start("cpu=1ms,file=" + arguments[1]);
        Helper.burn(100);
        Helper.raiseSigprof();
        System.out.println("received=" + Helper.raiseSigprof());
    }

    static void crash() {
        Helper.load();
        Helper.crash();
    }

    static void renamed() {
        Thread.currentThread().setName("second name \u20ac");
        Helper.burn(1500);
    }

    /** Each thread lives for a fifth of the sampling interval of 10 ms. */
    static void shortThreads() throws InterruptedException {
        Thread.sleep(1500);
        long[] total = {0};
        for (int i = 0; i < 750; i++) {
            Thread thread = new Thread(() -> { Helper.burn(2); total[0] += Helper.cpuNanos(); }, "short");
            thread.start();
            thread.join();
        }
        System.out.println("cpu_ms=" + total[0] / 1_000_000);
    }

    static void nativeLeak() {
        Helper.load();
        long leaked = 0;
        for (int i = 0; i < 100_000; i++) {
            int size = i % 100 == 0 ? 100_000 + i % 7 : 200 + i % 1000;
            temporary(4 * size);
            leaked += leak(size);
        }
        System.out.println("leaked=" + leaked);
    }

    static void temporary(int size) { Helper.free(Helper.allocate(size)); }

    static int leak(int size) { return Helper.allocate(size) == 0 ? 0 : size; }

    /** Keeps more sampled objects than the table has room for. */
    static void largeLeak() {
        List<byte[]> kept = new ArrayList<>();
        for (int i = 0; i < 200_000; i++) {
            kept.add(keep());
        }
        System.gc();
        System.out.println("kept=" + kept.size() * 1024L);
        KEPT.add(kept);
    }

    static final List<Object> KEPT = new ArrayList<>();

    static byte[] keep() { return new byte[1024 - 16]; }

    static void scopes() throws Exception {
        Helper.burn(20);
        // Loading the API's classes would count here, but not in the scope.
        Profiler.openContext(1, 1).setAttribute("tenant", "early").close();
        long before = Helper.cpuNanos();
        try (Scope outer = Profiler.openScope(0x0123456789abcdefL, -2, 10, 10, "checkout").setAttribute("http.route", "/pay")) {
            inOuter();
            try (Scope inner = Profiler.openScope(0x0123456789abcdefL, -2, 11, 10, "query")) {
                inInner();
                Thread.sleep(150);
                inner.close();
            }
            inOuter();
            Profiler.recordEndpoint(10, "POST /pay", "checkout");
            Profiler.recordQueueTime(System.nanoTime() - 5_000_000, Cases.class, null, ArrayList.class, 3, Thread.currentThread());
        }
        System.out.println("cpu_ns=" + (Helper.cpuNanos() - before));
        Profiler.openScope(1, 12, 12, "brief").close();
        Scope handedOver = Profiler.openScope(1, 13, 13, "handed over");
        Thread.sleep(5);
        Thread other = new Thread(handedOver::close);
        other.start();
        other.join();
        inNone();
    }

    static void inOuter() { Helper.burn(100); }

    static void inInner() { Helper.burn(100); }

    static void inNone() { Helper.burn(100); }

    static void control() {
        System.out.println(Profiler.status() + "; " + Profiler.start("cpu=1ms,file=" + arguments[1]));
        Helper.burn(50);
        System.out.println(Profiler.status() + "; " + Profiler.dump(arguments[2]));
        for (String options : new String[] {"cpu=1ms", "cpu=often"}) {
            try {
                Profiler.start(options);
            } catch (RuntimeException refused) {
                System.out.println(refused);
            }
        }
        Helper.burn(50);
        System.out.println(Profiler.stop() + "; " + Profiler.status());
    }

    static void withoutAgent() {
        try (Scope scope = Profiler.openScope(1, 2, 3, "nothing").setAttribute("a", "b")) {
            Profiler.recordEndpoint(3, "a", "b");
            System.out.println(Profiler.start("cpu=1ms"));
            System.out.println(Profiler.status());
        }
    }
}
