import java.io.File;
import java.io.OutputStream;
import java.io.PrintStream;
import java.lang.management.ManagementFactory;
import java.lang.reflect.Constructor;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.util.ArrayDeque;
import java.util.Collections;
import java.util.Deque;

/**
 * Usage: Verdicts FILE.jfr... Runs the code of `jfr print` on each file, and prints a line for each: "accepts", or
 * "rejects" and why. A reader that hangs cannot be stopped, so the line for such a file is the last.
 */
public class Verdicts {
    /** A hang is told by processor time, so that a busy machine does not look like one. */
    static final long CPU_NANOS = 1_500_000_000L, CPU_NANOS_PER_BYTE = 25_000;
    /** For a reader that hangs asleep. */
    static final int MOST_SECONDS = 30;

    static volatile String verdict;

    public static void main(String[] files) throws Exception {
        PrintStream out = System.out;
        System.setOut(new PrintStream(new OutputStream() {
            @Override public void write(int b) {}
            @Override public void write(byte[] bytes, int offset, int length) {}
        }));
        for (String file : files) {
            Thread reader = new Thread(() -> verdict = print(file));
            reader.setDaemon(true);
            reader.start();
            if (!ends(reader, CPU_NANOS + CPU_NANOS_PER_BYTE * new File(file).length())) {
                out.println("rejects hangs");
                return;
            }
            out.println(verdict);
        }
    }

    static boolean ends(Thread reader, long mostCpuNanos) throws InterruptedException {
        for (int second = 0; second < MOST_SECONDS; second++) {
            reader.join(1000);
            if (!reader.isAlive()) return true;
            if (ManagementFactory.getThreadMXBean().getThreadCpuTime(reader.getId()) > mostCpuNanos) break;
        }
        return false;
    }

    static String print(String file) {
        try {
            Constructor<?> create = Class.forName("jdk.jfr.internal.tool.Print").getDeclaredConstructor();
            Method execute = create.getDeclaringClass().getMethod("execute", Deque.class);
            create.setAccessible(true);
            execute.setAccessible(true);
            execute.invoke(create.newInstance(), new ArrayDeque<>(Collections.singleton(file)));
            return "accepts";
        } catch (InvocationTargetException failure) {
            return "rejects " + describe(failure);
        } catch (ReflectiveOperationException | RuntimeException unusable) {
            unusable.printStackTrace();
            System.exit(1);
            return null;
        }
    }

    /** The innermost cause, and the place in the reader that it came from. */
    static String describe(Throwable failure) {
        while (failure.getCause() != null) failure = failure.getCause();
        String text = failure.toString();
        for (StackTraceElement frame : failure.getStackTrace()) {
            if (frame.getClassName().startsWith("jdk.jfr.")) {
                text = frame.getMethodName() + ": " + text;
                break;
            }
        }
        return text.replaceAll("[^ -~]", "?");
    }
}
