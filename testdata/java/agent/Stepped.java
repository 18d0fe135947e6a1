import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.lang.invoke.MutableCallSite;
import java.nio.charset.StandardCharsets;

/**
 * Has native/stepper.c sample every instruction of each way to call, return, throw and deoptimise, in each tier.
 * Run it with -Xbatch, without inlining of its own methods, and with those named *slow left to the interpreter.
 *
 * Ground truth: a method named a_b is called only by the method named a, and run only by main.
 */
public class Stepped {
    interface Shape { int run_itable_sides(int x); }

    abstract static class Base implements Shape {
        public int run_itable_sides(int x) { return x + 1; }

        int run_vtable_area(int x) { return x + 2; }
    }

    static final class A extends Base {}

    static final class B extends Base {
        public int run_itable_sides(int x) { return x + 3; }

        int run_vtable_area(int x) { return x + 4; }
    }

    static final class C extends Base {
        public int run_itable_sides(int x) { return x + 5; }

        int run_vtable_area(int x) { return x + 6; }
    }

    private static final Base[] BASES = {new A(), new B(), new C()};
    private static final Shape[] SHAPES = {new A(), new B(), new C()};
    private static final RuntimeException FAILURE = new RuntimeException();
    private static final MethodHandle[] HANDLES = {handle("run_handle_target")};
    private static final MutableCallSite SITE = new MutableCallSite(MethodHandles.constant(int.class, 1));
    private static final MethodHandle THROUGH_SITE = SITE.dynamicInvoker();
    private static final MethodHandle[] TARGETS = {SITE.getTarget(), MethodHandles.constant(int.class, 2)};
    static final int[] ROUNDS = {3, 1_000, 20_000};
    private static final String[] TEXTS = {
        "a needle", "a text that is long enough for several vectors, a neat near needle and a long needle with its thread",
        "\u0101 text that is long enough for several vectors, a neat near needle and a long needle with its thread",
    };
    private static final String[] PARTS = {"needle", "a long needle with its thread", "\u0101 text", "absent"};
    static volatile Object sink;
    static int[] numbers = new int[64];
    static int flips;
    static boolean readsText;

    static native void prepare();
    static native void begin();
    static native void end();

    public static void main(String[] args) throws Throwable {
        System.load(System.getProperty("stepper"));
        prepare();
        for (int rounds : ROUNDS) {
            for (int i = 0; i < rounds; i++) {
                readsText = i % 7 != 0;
                run(i, false);
            }
            // In the lower tiers that is only a long loop.
            readsText = rounds > 10_000;
            begin();
            run(1, false);
            run(2, true);
            end();
        }
    }

    static int run(int x, boolean surprise) throws Throwable {
        return run_adapters(x) + run_itable(x) + run_vtable(x) + run_catch(x) + run_lock(x) + run_arrays(x) + run_jni(x)
            + run_handle(x) + run_switch(x) + (readsText ? run_search(x) + run_text(x) : 0) + run_cast(x) + run_trap(surprise)
            + run_null(surprise ? null : numbers) + run_stale(surprise);
    }

    static int run_adapters(int x) { return run_adapters_slow(x, 1, 2, 3, 4, 5, 6, 7L, 8.0) + 1; }

    static int run_adapters_slow(int x, int a, int b, int c, int d, int e, int f, long g, double h) {
        return run_adapters_slow_fast(x, a, b, c, d, e, f, g, h) + 1;
    }

    static int run_adapters_slow_fast(int x, int a, int b, int c, int d, int e, int f, long g, double h) {
        return x + a + b + c + d + e + f + (int) g + (int) h;
    }

    static int run_itable(int x) { return SHAPES[x % 3].run_itable_sides(x) + 1; }

    static int run_vtable(int x) { return BASES[x % 3].run_vtable_area(x) + 1; }

    static int run_catch(int x) {
        try {
            return run_catch_pass(x);
        } catch (RuntimeException e) {
            return 0;
        }
    }

    static int run_catch_pass(int x) { return run_catch_pass_slow(x) + 1; }

    static int run_catch_pass_slow(int x) { return run_catch_pass_slow_pass(x) + 1; }

    static synchronized int run_catch_pass_slow_pass(int x) { return run_catch_pass_slow_pass_throw(x) + 1; }

    static int run_catch_pass_slow_pass_throw(int x) { throw FAILURE; }

    static synchronized int run_lock(int x) {
        synchronized (FAILURE) {
            return x + FAILURE.hashCode();
        }
    }

    static int run_arrays(int x) {
        Object[][] table = new Object[2][x & 7];
        System.arraycopy(numbers, 0, numbers, 1, 40 + (x & 7));
        sink = table.clone();
        return (int) Math.sin(x) + (int) (x % 2.5) + (int) System.nanoTime();
    }

    static int run_jni(int x) { return run_jni_native(x) + 1; }

    static native int run_jni_native(int x);

    static int run_jni_native_back(int x) { return x + 1; }

    static int run_handle(int x) throws Throwable { return (int) HANDLES[0].invokeExact(x) + 1; }

    static int run_handle_target(int x) { return x + 1; }

    static int run_switch(int x) {
        switch (x & 31) {
            case 0: return 7; case 1: return 3; case 2: return x; case 3: return 9; case 4: return -x; case 5: return 11;
            case 6: return 2; case 7: return 5; case 8: return 1; case 9: return 8; case 10: return 6; case 11: return 13;
            case 12: return 4; case 13: return 0; case 14: return 21; case 15: return 34; case 16: return 55; case 17: return 89;
            case 18: return 14; case 19: return 15; case 20: return 17; default: return 19;
        }
    }

    /** The compiler's code for these keeps words on the stack throughout its loops. */
    static int run_search(int x) {
        int sum = TEXTS[x % 3].indexOf("needle") + TEXTS[x % 3].indexOf("long needle with its thread");
        for (String part : PARTS) {
            sum += TEXTS[x % 3].indexOf(part);
        }
        return sum;
    }

    static int run_text(int x) {
        String text = TEXTS[x % 3];
        return new String(text.toCharArray()).compareTo(text) + text.getBytes(StandardCharsets.ISO_8859_1).length + text.indexOf('w');
    }

    static int run_cast(int x) {
        Object any = x % 2 == 0 ? TEXTS[0] : BASES[x % 3];
        return (any instanceof Shape ? 1 : 0) + (any instanceof CharSequence ? 2 : 0);
    }

    /** Leaves compiled code by a branch that was never taken. */
    static int run_trap(boolean surprise) { return surprise ? run_trap_rare() : 0; }

    static int run_trap_rare() { return 1; }

    static int run_null(int[] maybe) {
        try {
            return maybe.length;
        } catch (NullPointerException e) {
            return 0;
        }
    }

    /** Is returned to after its code has been thrown away. */
    static int run_stale(boolean surprise) throws Throwable { return run_stale_slow(surprise) + (int) THROUGH_SITE.invokeExact(); }

    static int run_stale_slow(boolean surprise) {
        if (surprise) {
            SITE.setTarget(TARGETS[++flips & 1]);
        }
        return 1;
    }

    private static MethodHandle handle(String name) {
        try {
            return MethodHandles.lookup().findStatic(Stepped.class, name, MethodType.methodType(int.class, int.class));
        } catch (ReflectiveOperationException e) {
            throw new AssertionError(e);
        }
    }
}
