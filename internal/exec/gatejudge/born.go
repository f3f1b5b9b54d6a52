package gatejudge

import (
	"io/fs"
	"path/filepath"
)

// madeInRun adds to what the session has made all that came into being while the
// command ran. A file that was moved keeps its age, so it does not count.
func (j *Judge) madeInRun(earlier func(string) bool) func(string) bool {
	return func(root string) bool {
		return earlier != nil && earlier(root) || filepath.WalkDir(root, func(file string, _ fs.DirEntry, err error) error {
			if err == nil && birthOf(file).Before(j.started) {
				return fs.ErrExist
			}
			return err
		}) == nil
	}
}
