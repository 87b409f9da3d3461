package membership

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/catalog"
	"github.com/lockstep/lockstep/internal/durable"
)

// backupName is a backup that waits for the directory's first start.
const backupName = "restore.backup"

// CheckEmpty refuses a directory that holds anything. A missing one is empty.
func CheckEmpty(path string) error {
	if info, err := os.Stat(path); err == nil && !info.IsDir() {
		return fmt.Errorf("%s is not a directory: name the backup first, and then the directories", path)
	} else if err != nil && strings.Contains(path, ",") {
		return fmt.Errorf("%s has a comma: separate directories by spaces, or make this one first", path)
	}
	names, err := contents(path)
	if err := checkNotHalfPlaced(path, names); err != nil {
		return err
	}
	if len(names) > 0 {
		return fmt.Errorf("%s holds %q: restore only into an empty directory", path, names[0])
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// checkNotHalfPlaced refuses a directory in which PlaceBackup was killed, or is still at work.
func checkNotHalfPlaced(path string, names []string) error {
	if piece := backupName + durable.TempSuffix; slices.Equal(names, []string{piece}) {
		return fmt.Errorf("a restore into %s has not finished: if it was stopped, delete %s and run it again for this directory", path, filepath.Join(path, piece))
	}
	return nil
}

// PlaceBackup puts a backup in an empty directory. Members that all start on
// directories with the same backup found a new cluster with its state.
func PlaceBackup(path string, backup io.WriterTo) error {
	if err := errors.Join(CheckEmpty(path), durable.MakeDir(path)); err != nil {
		return err
	}
	return durable.Write(BackupPath(path), func(out io.Writer) error {
		_, err := backup.WriteTo(out)
		return err
	})
}

// BackupPath is where a directory's backup waits.
func BackupPath(path string) string { return filepath.Join(path, backupName) }

// WaitingBackup returns the path of the backup to start from, or else "".
func (d *Directory) WaitingBackup() string {
	if _, err := os.Stat(BackupPath(d.path)); err != nil || d.identity.Founding != nil || d.identity.Restored != "" {
		return ""
	}
	return BackupPath(d.path)
}

// Restored notes that the states of the backup with this checksum are in RaftDir, and removes
// the backup. groups are those beyond the default one.
func (d *Directory) Restored(checksum string, groups []catalog.Outline) error {
	identity := d.identity
	identity.Restored, identity.RestoredGroups = checksum, groups
	if err := d.save(identity); err != nil {
		return err
	}
	return d.removeLoadedBackup()
}

// removeLoadedBackup is also for the start after a crash in Restored. A backup that stayed
// would take up room, and be loaded again if the member's files were ever set aside.
func (d *Directory) removeLoadedBackup() error {
	if d.identity.Restored == "" || d.identity.Founding != nil {
		return nil
	}
	if err := os.Remove(BackupPath(d.path)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
