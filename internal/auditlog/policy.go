package auditlog

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/guardexec/guardexec/audit"
	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/files/statefile"
)

// maxWorkspaces bounds how many workspaces' digests are kept. One that has been
// dropped starts afresh, like a new one.
const maxWorkspaces = 256

// NotePolicy records policy.changed if a workspace's last request was judged
// under another digest, which is how an edit to a policy's files gets into the
// log. A failure stops nothing, since each decision names its digest anyway.
func NotePolicy(ctx context.Context, settings *config.Config, workspace, digest string) {
	dir := filepath.Join(settings.Dirs.State, "last-policy")
	path := filepath.Join(dir, fmt.Sprintf("%x", sha256.Sum256([]byte(workspace))))
	if last, _ := os.ReadFile(path); string(last) == digest {
		return
	}
	unlock, err := statefile.Lock(ctx, dir+".lock", time.Second)
	if err != nil {
		return
	}
	defer unlock()
	if last, _ := os.ReadFile(path); len(last) > 0 && string(last) != digest {
		record := audit.Record{Event: audit.PolicyChanged, Workspace: workspace, Policy: digest, Reason: "it was " + string(last)}
		if Append(ctx, settings, record) != nil {
			return
		}
	}
	_ = statefile.Replace(path, []byte(digest), 0o600)
	keepNewest(dir, maxWorkspaces)
}

func keepNewest(dir string, count int) {
	entries, _ := os.ReadDir(dir) // what is not removed now will be next time
	if len(entries) <= count {
		return
	}
	var files []fs.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			files = append(files, info)
		}
	}
	slices.SortFunc(files, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	for _, file := range files[min(count, len(files)):] {
		_ = os.Remove(filepath.Join(dir, file.Name()))
	}
}
