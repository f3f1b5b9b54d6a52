package binding

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/guardexec/guardexec/broker"
	"github.com/guardexec/guardexec/internal/files/realpath"
	"github.com/guardexec/guardexec/parse"
)

// withTemp binds what a command's own /tmp holds under the names of files. A file that
// the host has there too stays bound, since a mount may show it to the command.
func withTemp(ctx context.Context, files []broker.File, temp string) ([]broker.File, error) {
	temp = realpath.Of(temp)
	for i, file := range files {
		below, inTemp := strings.CutPrefix(file.Path, "/tmp/")
		own := filepath.Join(temp, below)
		if _, missing := os.Lstat(own); !inTemp || missing != nil {
			continue
		}
		// From out here, a link could lead to a file that the sandbox hides.
		content := broker.Content{Note: "behind a link in the sandbox's /tmp, so its content is not bound"}
		if realpath.Of(own) == own {
			var err error
			if content, err = read(ctx, parse.File{Path: own, Role: parse.FileRole(file.Role)}); err != nil {
				return nil, fmt.Errorf("binding the approval to %s: %w", file.Path, err)
			}
		}
		if _, missing := os.Lstat(file.Path); missing != nil {
			files[i].Content = content
		} else {
			files = append(files, broker.File{Path: own, Role: file.Role, Content: content})
		}
	}
	return files, nil
}
