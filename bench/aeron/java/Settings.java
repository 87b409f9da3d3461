import org.agrona.concurrent.BackoffIdleStrategy;
import org.agrona.concurrent.IdleStrategy;
import org.agrona.concurrent.YieldingIdleStrategy;

/** The properties that settings.go sets, other than Aeron's own. */
final class Settings {
    static final String LOOPBACK = "interface=127.0.0.1";
    static final String ANY_PORT = "aeron:udp?endpoint=127.0.0.1:0|" + LOOPBACK;

    /** The most duty cycles that the media driver gets in one turn. */
    static final int DRIVER_CYCLES = Integer.getInteger("bench.driver.cycles");
    /** Whether the archive has a thread, so that its syncs do not stop the service. */
    static final boolean ARCHIVE_THREAD = Boolean.getBoolean("bench.archive.thread");

    static IdleStrategy newIdleStrategy() {
        return Boolean.getBoolean("bench.yield") ? new YieldingIdleStrategy() : new BackoffIdleStrategy();
    }

    private Settings() {}
}
