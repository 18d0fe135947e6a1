import java.util.Random;
import jdk.jfr.*;

/** Events whose values are hard to print. Runs on Java 8 and later. */
class Awkward {
    @Name("awkward.Numbers") @Category("Awkward") @StackTrace(false)
    static class Numbers extends Event {
        byte b; short s; int i; long l; float f; double d; boolean even;
        @Unsigned byte ub; @Unsigned short us; @Unsigned int ui; @Unsigned long ul;
        @Percentage float share; @Percentage double fineShare; @Percentage long wholeShare;
        @DataAmount long bytes; @DataAmount(DataAmount.BITS) long bits; @DataAmount @Unsigned long unsignedBytes;
        @DataAmount @Frequency long bytesPerSecond; @DataAmount(DataAmount.BITS) @Frequency double bitsPerSecond;
        @Frequency int hertz; @Frequency double fineHertz; @MemoryAddress long address; @MemoryAddress int shortAddress;
    }

    @Name("awkward.Times") @Category("Awkward") @StackTrace(false)
    static class Times extends Event {
        @Timespan(Timespan.NANOSECONDS) long nanos; @Timespan(Timespan.MICROSECONDS) long micros;
        @Timespan(Timespan.MILLISECONDS) long millis; @Timespan(Timespan.SECONDS) int seconds;
        @Timespan(Timespan.TICKS) long ticks;
        @Timestamp(Timestamp.MILLISECONDS_SINCE_EPOCH) long wall; @Timestamp(Timestamp.TICKS) long tick;
    }

    @Name("awkward.Text") @Category("Awkward") @StackTrace(false)
    static class Text extends Event {
        String text; char letter;
    }

    @Name("awkward.References") @Category("Awkward")
    static class References extends Event {
        Class<?> type; Thread thread;
    }

    static final long[] LONGS = {0, 1, -1, 999, 1023, 1024, 999_500_000, 59_950_000_000L, 86_399_000_000_000L,
        Integer.MIN_VALUE, (1L << 50) - 1, Long.MAX_VALUE - 1, Long.MAX_VALUE, Long.MIN_VALUE + 1, Long.MIN_VALUE};
    static final double[] DOUBLES = {0.0, -0.0, 1.005, 0.00125, 1e-3, 9.9e-4, 1e7, 2e23, 1e-45, Double.MIN_VALUE,
        Float.MAX_VALUE, Double.MAX_VALUE, Double.NaN, Double.POSITIVE_INFINITY, Double.NEGATIVE_INFINITY};
    static final String[] TEXTS = {null, "", "bl\u00e5 \u20ac", "\uD83D\uDE00", "lone \uD83D", "<a href='x'>&\"/\\</a>",
        "two\nlines\r\tand \u001b[31mcolour\u007f\u0085\0", "long enough to be stored in the string pool"};

    static void emit() throws InterruptedException {
        for (int i = 0; i < LONGS.length; i++) numbers(LONGS[i], DOUBLES[i]);
        for (String text : TEXTS) {
            for (int repeat = 0; repeat < 2; repeat++) {
                Text event = new Text();
                event.text = text;
                event.letter = text == null || text.isEmpty() ? '\0' : text.charAt(text.length() - 1);
                event.commit();
            }
        }
        Thread thread = new Thread(() -> {
            for (Class<?> type : new Class<?>[] {null, int.class, byte[][].class, String[].class, Awkward.class}) {
                references(type, new long[0][], 'x');
            }
        }, "caf\u00e9 \uD83D\uDE00");
        thread.start();
        thread.join();
    }

    /** Values of every magnitude. */
    static void emitRandom(int count) {
        Random random = new Random(1);
        for (int i = 0; i < count; i++) {
            double real = i % 2 == 0 ? Double.longBitsToDouble(random.nextLong()) : random.nextInt(100_000) / 1e5;
            numbers(random.nextLong() >> random.nextInt(64), real);
        }
    }

    static void numbers(long whole, double real) {
        Numbers n = new Numbers();
        n.b = n.ub = (byte) whole;
        n.s = n.us = (short) whole;
        n.i = n.ui = n.hertz = n.shortAddress = (int) whole;
        n.l = n.ul = n.wholeShare = n.bytes = n.bits = n.unsignedBytes = n.bytesPerSecond = n.address = whole;
        n.f = n.share = (float) real;
        n.d = n.fineShare = n.bitsPerSecond = n.fineHertz = real;
        n.even = whole % 2 == 0;
        n.commit();

        // The JDK overflows on spans of more than 292 years, except the two that are marks.
        boolean mark = whole == Long.MIN_VALUE || whole == Long.MAX_VALUE;
        Times t = new Times();
        t.nanos = t.ticks = t.wall = t.tick = whole;
        t.micros = mark ? whole : whole / 1000;
        t.millis = mark ? whole : whole / 1_000_000;
        t.seconds = (int) whole;
        t.commit();
    }

    static void references(Class<?> type, long[][] unusedArray, char unusedLetter) {
        References event = new References();
        event.type = type;
        event.thread = type == null ? null : Thread.currentThread();
        event.commit();
    }
}
