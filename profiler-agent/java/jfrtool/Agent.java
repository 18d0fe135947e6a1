package jfrtool;

import java.util.concurrent.ConcurrentHashMap;

/** The agent's own functions. The JVM finds them in the agent's library, so nothing is loaded from here. */
final class Agent {
    /** What the agent answers once it has no room for another name. */
    private static final int TOO_MANY_NAMES = -1;

    /** The agent sets this too, when it is attached later. */
    static volatile boolean present = look();

    private Agent() {}

    private static boolean look() {
        try {
            return isReady();
        } catch (UnsatisfiedLinkError absent) {
            return false;
        }
    }

    /** A class of its own, so that it is not loaded without the agent. */
    static final class Names {
        private static final ConcurrentHashMap<String, Integer> NUMBERS = new ConcurrentHashMap<>();
        /** The agent cuts long names, so any number of them could have the same number. */
        private static final int MOST_REMEMBERED = 1 << 16;

        private Names() {}

        static int of(String name) {
            if (name == null) {
                return 0;
            }
            Integer known = NUMBERS.get(name);
            if (known != null) {
                return known;
            }
            int number = number(name);
            if (number != TOO_MANY_NAMES && NUMBERS.size() < MOST_REMEMBERED) {
                NUMBERS.put(name, number);
            }
            return number;
        }
    }

    private static native boolean isReady();

    static native String execute(String command);

    static native int number(String name);

    static native long open(long traceHigh, long traceLow, long span, long root, int operation, boolean timed);

    static native void close(long scope);

    static native void setAttribute(long scope, int name, int value);

    static native void endpoint(long root, String endpoint, String operation);

    static native void queueTime(long nanos, Class<?> task, Class<?> scheduler, Class<?> queue, int length, Thread origin);
}
