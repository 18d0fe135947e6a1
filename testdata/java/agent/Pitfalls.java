import java.util.concurrent.ThreadLocalRandom;
import jfrtool.Profiler;
import jfrtool.Scope;

/** Usage: Pitfalls NAME. Runs the method of that name: a program that has made other profilers crash or mislead. */
public class Pitfalls {
    public static void main(String[] args) throws Exception {
        Helper.load();
        Pitfalls.class.getDeclaredMethod(args[0]).invoke(null);
    }

    static String repeat(String text, int times) { return String.join("", java.util.Collections.nCopies(times, text)); }

    /** Ten attributes, the thread's name and the stack, each longer than usual. */
    static void largest() throws Exception {
        Thread thread = new Thread(null, () -> {
            try (Scope scope = Profiler.openScope(-1, -1, -1, -1, repeat("\u20ac", 5000))) {
                for (int i = 0; i < 10; i++) {
                    scope.setAttribute("a" + i, repeat("\u20ac", 5000) + i);
                }
                descend(20_000);
            }
        }, repeat("\u20ac", 70_000), 64 << 20);
        thread.start();
        thread.join();
    }

    static int descend(int depth) {
        if (depth == 0) {
            Helper.burn(300);
            return 0;
        }
        return descend(depth - 1) + 1;
    }

    /** A library takes SIGPROF during one recording, and passes nothing on. */
    static void takenSignal() {
        Profiler.start("cpu=1ms,file=first.jfr");
        Profiler.stop();
        Helper.handleSigprof();
        try {
            Profiler.start("cpu=1ms,file=refused.jfr");
        } catch (RuntimeException refused) {
            System.out.println(refused.getMessage());
        }
        Profiler.start("cpu=1ms,signal=40,file=out.jfr");
        Helper.burn(300);
        System.out.println("received=" + Helper.raiseSigprof());
    }

    static void tinyStack() {
        Helper.askForSignalStacks();
        Profiler.start("cpu=1ms,wall=1ms,file=out.jfr");
        Helper.repeat(300, () -> Helper.spinOnTinyStack(5_000_000));
    }

    /** Copying the tables of its large heap takes many intervals. It waits until perf events count the kernel's time. */
    static void slowForks() throws Exception {
        Thread.sleep(1500);
        for (int i = 0; i < 10; i++) {
            Helper.fork();
            new ProcessBuilder("/bin/true").start().waitFor();
        }
    }

    static void inKernel() {
        Helper.repeat(2000, Helper::workInKernel);
        Helper.burn(500);
    }

    static void dumps() throws Exception {
        Thread worker = new Thread(() -> Helper.burn(1500));
        int dumps = 0;
        for (worker.start(); worker.isAlive(); dumps++) {
            Profiler.dump("copy.jfr");
            Thread.sleep(20);
        }
        System.out.println("dumps=" + dumps);
    }

    static void otherSignals() throws Exception {
        long start = System.nanoTime(), signals = 0;
        while (System.nanoTime() - start < 1_500_000_000) {
            signals += Helper.signalOthers();
            Thread.sleep(1);
        }
        System.out.println("signals=" + signals + " ms=" + (System.nanoTime() - start) / 1_000_000);
    }

    static void unloading() {
        int[] kept = {0};
        Helper.repeat(1500, () -> kept[0] += Helper.staysLoaded(System.getProperty("plugin")) ? 1 : 0);
        System.out.println("kept=" + kept[0]);
    }

    /** No stack comes twice. It prints how much the process grows in the second half of its work. */
    static void endlessStacks() throws Exception {
        long[] resident = new long[2];
        for (int half = 0; half < 2; half++) {
            for (int i = 0; i < 60; i++) {
                for (int j = 0; j < 500; j++) {
                    branch(400);
                }
                Thread.sleep(40);
            }
            String[] pages = java.nio.file.Files.readAllLines(java.nio.file.Paths.get("/proc/self/statm")).get(0).split(" ");
            resident[half] = Long.parseLong(pages[1]) * 4096;
        }
        System.out.println("growth=" + (resident[1] - resident[0]));
    }

    static Object allocated;

    static void branch(int depth) {
        if (depth == 0) {
            allocated = new byte[4096];
        } else if (ThreadLocalRandom.current().nextBoolean()) {
            branch(depth - 1);
        } else {
            branch(depth - 1);
        }
    }
}
