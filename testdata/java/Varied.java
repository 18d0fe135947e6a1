import java.io.*;
import java.net.*;
import java.nio.file.Paths;
import java.util.*;
import jdk.jfr.*;

/**
 * Usage: Varied OUT.jfr. Gives most views something to show under the `profile` settings: it computes, allocates, leaks,
 * contends, throws, and uses files and sockets. The file holds the machine's environment: never commit one.
 */
public class Varied {
    static final List<Object> LEAK = new LinkedList<>();
    static final Object LOCK = new Object();
    static volatile Object sink;

    static class Finalized {
        @SuppressWarnings({"deprecation", "removal"})
        @Override protected void finalize() { sink = null; }
    }

    public static void main(String[] args) throws Exception {
        Map<String, String> settings = new HashMap<>(Configuration.getConfiguration("profile").getSettings());
        for (String name : new String[] {"FileRead", "FileWrite", "SocketRead", "SocketWrite", "JavaMonitorInflate"}) {
            settings.put("jdk." + name + "#threshold", "0 ms");
        }
        settings.put("jdk.JavaExceptionThrow#enabled", "true");
        settings.put("jdk.MethodTiming#filter", "Varied::compute;Varied::fail");
        settings.put("jdk.MethodTrace#filter", "Varied::fail");
        try (Recording recording = new Recording(settings)) {
            recording.start();
            List<Thread> workers = new ArrayList<>();
            for (int i = 0; i < 3; i++) workers.add(new Thread(Varied::work, "worker-" + i));
            workers.forEach(Thread::start);
            transfer(args[0] + ".data");
            for (Thread worker : workers) worker.join();
            System.gc();
            recording.stop();
            recording.dump(Paths.get(args[0]));
        }
    }

    static void work() {
        for (long end = System.nanoTime() + 1_200_000_000L; System.nanoTime() < end; ) {
            compute(new Random(end));
            sink = new Finalized();
            synchronized (LOCK) {
                LEAK.add(new long[20_000]);
                try {
                    Thread.sleep(15);
                    fail(LEAK.size());
                } catch (InterruptedException | RuntimeException | Error expected) {
                    sink = expected;
                }
            }
        }
    }

    static void compute(Random random) {
        Map<String, int[]> map = new TreeMap<>();
        for (int i = 0; i < 30_000; i++) map.put(Integer.toString(random.nextInt()), new int[i % 64]);
        sink = map;
    }

    static void fail(int count) {
        if (count % 5 == 0) throw new AssertionError("a multiple\tof five");
        if (count % 2 == 0) throw new IllegalStateException();
        Integer.parseInt("not " + count % 3);
    }

    static void transfer(String path) throws IOException {
        try (RandomAccessFile file = new RandomAccessFile(path, "rw");
             ServerSocket server = new ServerSocket(0, 1, InetAddress.getLoopbackAddress());
             Socket client = new Socket(server.getInetAddress(), server.getLocalPort());
             Socket served = server.accept()) {
            for (int size = 100; size < 2000; size += 300) {
                file.write(new byte[size]);
                file.seek(0);
                file.read(new byte[size]);
                client.getOutputStream().write(new byte[size]);
                served.getInputStream().read(new byte[size]);
            }
        }
        new File(path).delete();
    }
}
