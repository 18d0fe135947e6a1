import java.nio.file.Paths;
import java.time.Duration;
import java.util.Random;
import jdk.jfr.Configuration;
import jdk.jfr.Recording;

/**
 * Usage: Shop RECORDING SECONDS EXTRA
 *
 * Records itself while it computes, allocates and contends for a lock. Its CPU time is 50% in search, 30% in render and
 * 20% in price. EXTRA adds that percentage of the whole to price.
 */
public class Shop {
    private static final Object TILL = new Object();
    static volatile Object sink;

    static long spin(long state, int rounds) {
        // A long counter keeps a safepoint in the loop, without which the JDK cannot place its samples.
        for (long round = 0; round < rounds; round++) state = state * 6364136223846793005L + (state >>> 29);
        return state;
    }

    static void search(int unit) { sink = spin(1, 50 * unit); }

    static void render(int unit) { sink = new long[] {spin(2, 30 * unit)}; sink = new byte[unit * 8]; }

    static void price(int unit, int extra) { sink = spin(3, (20 + extra) * unit); }

    static void queue() {
        try {
            while (true) {
                synchronized (TILL) { Thread.sleep(30); }
                Thread.sleep(5);
            }
        } catch (InterruptedException stopped) {
            Thread.currentThread().interrupt();
        }
    }

    public static void main(String[] args) throws Exception {
        Recording recording = new Recording(Configuration.getConfiguration("profile"));
        recording.enable("jdk.ExecutionSample").withPeriod(Duration.ofMillis(2));
        recording.start();
        for (int clerk = 0; clerk < 2; clerk++) {
            Thread thread = new Thread(Shop::queue, "clerk-" + clerk);
            thread.setDaemon(true);
            thread.start();
        }
        // Rounds of one length would fall in step with the sampler.
        Random random = new Random();
        for (long end = System.nanoTime() + Long.parseLong(args[1]) * 1_000_000_000; System.nanoTime() < end; ) {
            int unit = 1000 + random.nextInt(8000);
            search(unit);
            render(unit);
            price(unit, Integer.parseInt(args[2]));
        }
        recording.stop();
        recording.dump(Paths.get(args[0]));
    }
}
