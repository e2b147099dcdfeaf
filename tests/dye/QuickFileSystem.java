import org.apache.hadoop.fs.LocalFileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.RawLocalFileSystem;
import org.apache.hadoop.fs.permission.FsPermission;

/** Without its native library, Hadoop starts chmod for every file and folder that it makes. */
public final class QuickFileSystem extends LocalFileSystem {
    public QuickFileSystem() {
        super(new RawLocalFileSystem() {
            @Override
            public void setPermission(Path path, FsPermission permission) {}
        });
        setWriteChecksum(false);
        setVerifyChecksum(false);
    }
}
