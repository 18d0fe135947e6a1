package jfrtool.boot;

/** Defined in the boot loader by the agent, which needs a caller of that loader to bind Unsafe's methods again. */
final class Rebind {
    private Rebind() {}

    static void ask(Class<?> type) {
        bind(type);
    }

    private static native void bind(Class<?> type);
}
