import java.util.ArrayList;
import java.util.List;
import jfrtool.Profiler;
import jfrtool.Scope;

/** Serves 40 customers. It has a hot method, a leak and a slow operation. */
public class Store {
    static final List<byte[]> receipts = new ArrayList<>();
    static volatile Object sink;

    static long rank(long score) {
        for (long round = 0; round < 10_000_000; round++) score = score * 6364136223846793005L + (score >>> 29);
        return score;
    }

    static void render() {
        for (int row = 0; row < 500; row++) sink = new char[4096];
    }

    static void keepReceipt() {
        for (int page = 0; page < 100; page++) receipts.add(new byte[8192]);
    }

    public static void main(String[] args) throws InterruptedException {
        for (long id = 1; id <= 40; id++) {
            try (Scope scope = Profiler.openScope(id, 2 * id, 2 * id, "search")) {
                sink = rank(id);
                render();
            }
            try (Scope scope = Profiler.openScope(id, 2 * id + 1, 2 * id + 1, "checkout")) {
                keepReceipt();
                Thread.sleep(id % 20 == 0 ? 1500 : 10);
            }
        }
    }
}
