import java.util.Arrays;

/** Measured times, kept whole. */
final class Times {
    private long[] times = new long[0];
    private int count;

    /** Forgets all times, and makes room so that adding the expected number allocates nothing. */
    void reset(long expected) {
        count = 0;
        if (times.length < expected) {
            times = new long[Math.toIntExact(expected)];
        }
    }

    void add(long time) {
        if (count == times.length) {
            times = Arrays.copyOf(times, 2 * count + 1);
        }
        times[count++] = time;
    }

    /** As load.Percentile. */
    long percentile(int percent) {
        Arrays.sort(times, 0, count);
        return count == 0 ? 0 : times[(int) ((count - 1L) * percent / 100)];
    }
}
