package main

import (
	"cmp"
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/cobra/doc"
)

// The man pages are written by a test, which keeps their Markdown renderer out of the binary.
var manDir = flag.String("man", "", "`directory` to write the man pages to")

func TestEveryCommandHasAManPage(t *testing.T) {
	dir := cmp.Or(*manDir, t.TempDir())
	root := rootCommand(&app{})
	root.DisableAutoGenTag = true
	if err := doc.GenManTree(root, &doc.GenManHeader{Section: "1", Source: "guardexec", Manual: "guardexec manual"}, dir); err != nil {
		t.Fatal(err)
	}
	var check func(*cobra.Command)
	check = func(cmd *cobra.Command) {
		name := strings.ReplaceAll(cmd.CommandPath(), " ", "-") + ".1"
		if _, err := os.Stat(filepath.Join(dir, name)); err != nil || cmd.Short == "" {
			t.Errorf("%s: %v, summary %q", cmd.CommandPath(), err, cmd.Short)
		}
		for _, sub := range cmd.Commands() {
			if sub.IsAvailableCommand() {
				check(sub)
			}
		}
	}
	check(root)
}
