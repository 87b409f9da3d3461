import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import org.agrona.concurrent.AgentInvoker;
import org.agrona.concurrent.BackoffIdleStrategy;
import org.agrona.concurrent.IdleStrategy;

/**
 * An agent that runs on the service's thread. A standby thread runs it whenever the service does
 * not: at start-up, in elections, and while the service blocks on the agent itself.
 */
final class GuestAgent {
    private static final long STANDBY_CHECK_NANOS = 20_000_000;

    private final AgentInvoker invoker;
    private final AtomicBoolean running = new AtomicBoolean();
    private final AtomicLong hostTurns = new AtomicLong();

    GuestAgent(String name, AgentInvoker invoker) {
        this.invoker = invoker;
        new Thread(this::standBy, name + "-standby").start();
    }

    /** Runs one duty cycle for the service's thread, and returns the work done. */
    int takeTurn() {
        hostTurns.setRelease(hostTurns.getPlain() + 1);
        return invokeUnlessRunning();
    }

    private void standBy() {
        IdleStrategy idle = new BackoffIdleStrategy(0, 0, 50_000, 200_000);
        long lastTurns = 0;
        while (true) {
            long turns = hostTurns.get();
            if (turns == lastTurns) {
                idle.idle(invokeUnlessRunning());
            } else {
                lastTurns = turns;
                LockSupport.parkNanos(STANDBY_CHECK_NANOS);
            }
        }
    }

    private int invokeUnlessRunning() {
        if (!running.compareAndSet(false, true)) {
            return 0;
        }
        try {
            return invoker.invoke();
        } finally {
            running.setRelease(false);
        }
    }
}
