import jdk.internal.vm.Continuation;
import jdk.internal.vm.ContinuationScope;

/** As Stepped, for the freezing and thawing of frames, which virtual threads are built on. */
public class SteppedYield implements Runnable {
    private static final ContinuationScope SCOPE = new ContinuationScope("stepped");
    private static final RuntimeException FAILURE = new RuntimeException();

    public static void main(String[] args) {
        System.load(System.getProperty("stepper"));
        Stepped.prepare();
        for (int rounds : Stepped.ROUNDS) {
            for (int i = 0; i < rounds; i++) {
                finish();
            }
            Stepped.begin();
            finish();
            Stepped.end();
        }
    }

    static void finish() {
        for (Continuation continuation = new Continuation(SCOPE, new SteppedYield()); !continuation.isDone(); ) {
            continuation.run();
        }
    }

    @Override
    public void run() {
        run_a(false);
        try {
            run_a(true);
        } catch (RuntimeException e) {
            run_slow();
        }
    }

    static long run_slow() { return run_slow_yield(1, 2, 3, 4, 5, 6, 7, 8) + 1; }

    static long run_slow_yield(long a, long b, long c, long d, long e, long f, long g, long h) {
        Continuation.yield(SCOPE);
        return a + h;
    }

    // So many frames are thawed a few at a time, behind a return barrier.
    static long run_a(boolean fails) { return run_a_b(fails, 1, 2, 3, 4, 5, 6, 7) + 1; }

    static long run_a_b(boolean fails, long a, long b, long c, long d, long e, long f, long g) { return run_a_b_c(fails) + g; }

    static long run_a_b_c(boolean fails) { return run_a_b_c_d(fails) + 1; }

    static long run_a_b_c_d(boolean fails) { return run_a_b_c_d_e(fails) + 1; }

    static long run_a_b_c_d_e(boolean fails) {
        Continuation.yield(SCOPE);
        Continuation.yield(SCOPE);
        if (fails) {
            throw FAILURE;
        }
        return 1;
    }
}
