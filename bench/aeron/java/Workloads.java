import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;

/** The twins of the workloads in package load. Times are in nanoseconds. */
final class Workloads {
    private static final int SENDS_BETWEEN_POLLS = 2048;
    private static final long SHORTEST_TRIP = 20_000;
    private static final long PATIENCE = TimeUnit.SECONDS.toNanos(20);

    private final Session session;
    private final Recordings recordings;
    private final Times trips = new Times();
    private final Times delays = new Times();
    /** When the message that the next reply answers was sent, or was due. */
    private long origin;

    Workloads(Session session, Recordings recordings) {
        this.session = session;
        this.recordings = recordings;
    }

    /** Returns the messages sent, and the time until every archive had recorded them. */
    String flood(long duration, int size, long window) {
        session.begin(size, null);
        long start = System.nanoTime();
        while (System.nanoTime() - start < duration) {
            long room = Math.min(window - session.inFlight(), SENDS_BETWEEN_POLLS);
            int sends = 0;
            while (sends < room && session.trySend()) {
                sends++;
            }
            session.poll(sends);
        }
        finish();
        return session.sent() + " " + (System.nanoTime() - start);
    }

    String lone(long duration, int size) {
        beginTimed(size, 0, duration / SHORTEST_TRIP);
        for (long start = System.nanoTime(), now = start; now - start < duration; now = System.nanoTime()) {
            boolean sent = session.inFlight() == 0 && session.trySend();
            if (sent) {
                origin = now;
            }
            session.poll(sent ? 1 : 0);
        }
        return finishTimed();
    }

    String paced(long duration, int size, long step) {
        beginTimed(size, step, duration / step + 1);
        long start = System.nanoTime();
        origin = start;
        for (long due = 0, now = 0; due < duration; now = System.nanoTime() - start) {
            int sends = 0;
            while (due <= now && due < duration && sends < SENDS_BETWEEN_POLLS && session.trySend()) {
                delays.add(now - due);
                due += step;
                sends++;
            }
            session.poll(sends);
        }
        return finishTimed();
    }

    private void beginTimed(int size, long step, long expected) {
        trips.reset(expected);
        delays.reset(expected);
        session.begin(size, () -> {
            trips.add(System.nanoTime() - origin);
            origin += step;
        });
    }

    /** Returns the fields of a load.Latency. */
    private String finishTimed() {
        finish();
        return trips.percentile(50) + " " + trips.percentile(99) + " " + delays.percentile(99);
    }

    private void finish() {
        if (!await(() -> session.inFlight() == 0)) {
            throw new IllegalStateException(session.inFlight() + " messages are unanswered");
        }
        if (!await(recordings::areLevel)) {
            throw new IllegalStateException("a member fell behind; the archives are at " + recordings.positions());
        }
    }

    private boolean await(BooleanSupplier condition) {
        long start = System.nanoTime();
        while (!condition.getAsBoolean()) {
            if (System.nanoTime() - start > PATIENCE) {
                return false;
            }
            session.poll(0);
        }
        return true;
    }
}
