import io.aeron.AeronCounters;
import io.aeron.CncFileDescriptor;
import java.io.File;
import java.nio.MappedByteBuffer;
import java.util.ArrayList;
import java.util.List;
import org.agrona.DirectBuffer;
import org.agrona.IoUtil;
import org.agrona.concurrent.status.CountersReader;

/** How much log each member's archive has recorded, read from its driver's counters. */
final class Recordings {
    private final List<CountersReader> members = new ArrayList<>();

    Recordings(List<String> driverDirs) {
        for (String dir : driverDirs) {
            MappedByteBuffer file = IoUtil.mapExistingFile(new File(dir, CncFileDescriptor.CNC_FILE), "counters");
            DirectBuffer layout = CncFileDescriptor.createMetaDataBuffer(file);
            members.add(new CountersReader(
                    CncFileDescriptor.createCountersMetaDataBuffer(file, layout),
                    CncFileDescriptor.createCountersValuesBuffer(file, layout)));
        }
    }

    /** Each member's position, or -1 for one that is not recording. */
    List<Long> positions() {
        return members.stream().map(Recordings::position).toList();
    }

    /** Whether all have recorded the same. Once every reply is in, that is everything. */
    boolean areLevel() {
        List<Long> positions = positions();
        return positions.get(0) > 0 && positions.stream().distinct().count() == 1;
    }

    private static long position(CountersReader counters) {
        long[] position = {-1};
        counters.forEach((id, type, key, label) -> {
            if (type == AeronCounters.ARCHIVE_RECORDING_POSITION_TYPE_ID) {
                position[0] = counters.getCounterValue(id);
            }
        });
        return position[0];
    }
}
