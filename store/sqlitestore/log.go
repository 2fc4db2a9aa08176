package sqlitestore

import (
	"sync"

	"github.com/ncruces/go-sqlite3/vfs"
)

const (
	vfsName = "shortkit"
	// maxHeld is enough for the pages of a usual commit.
	maxHeld = 256 << 10
)

var registerVFS = sync.OnceFunc(func() { vfs.Register(vfsName, logVFS{vfs.Find("os").(vfs.VFSFilename)}) })

// logVFS is the operating system's files, with each write-ahead log as a logFile.
type logVFS struct{ vfs.VFSFilename }

func (v logVFS) OpenFilename(name *vfs.Filename, flags vfs.OpenFlag) (vfs.File, vfs.OpenFlag, error) {
	file, opened, err := v.VFSFilename.OpenFilename(name, flags)
	if err == nil && flags&vfs.OPEN_WAL != 0 {
		file = &logFile{File: file}
	}
	return file, opened, err
}

// logFile sends a commit's pages to the log in one system call, where SQLite makes
// two for each page.
//
// Writes are held only from the start of a commit to its sync. Until that has
// returned, SQLite shows the pages to no other connection and acknowledges nothing.
type logFile struct {
	vfs.File
	holding bool
	// held belongs at the offset heldAt.
	held   []byte
	heldAt int64
}

// during holds the writes of a commit, which must sync the log.
func (f *logFile) during(commit func() error) error {
	f.holding = true
	// What a failed commit leaves is dropped. Its place may be another writer's by now.
	defer func() {
		f.holding = false
		f.held = f.held[:0]
	}()
	return commit()
}

func (f *logFile) flush() error {
	if len(f.held) == 0 {
		return nil
	}
	_, err := f.File.WriteAt(f.held, f.heldAt)
	f.held = f.held[:0]
	return err
}

func (f *logFile) WriteAt(p []byte, offset int64) (int, error) {
	if !f.holding {
		return f.File.WriteAt(p, offset)
	}
	if offset != f.heldAt+int64(len(f.held)) || len(f.held) >= maxHeld {
		if err := f.flush(); err != nil {
			return 0, err
		}
		f.heldAt = offset
	}
	f.held = append(f.held, p...)
	return len(p), nil
}

func (f *logFile) Sync(flags vfs.SyncFlag) error {
	f.holding = false
	if err := f.flush(); err != nil {
		return err
	}
	return f.File.Sync(flags)
}

func (f *logFile) ReadAt(p []byte, offset int64) (int, error) {
	if err := f.flush(); err != nil {
		return 0, err
	}
	return f.File.ReadAt(p, offset)
}

func (f *logFile) Size() (int64, error) {
	if err := f.flush(); err != nil {
		return 0, err
	}
	return f.File.Size()
}

func (f *logFile) Truncate(size int64) error {
	if err := f.flush(); err != nil {
		return err
	}
	return f.File.Truncate(size)
}
