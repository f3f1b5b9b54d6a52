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
	eachCommand(root, func(cmd *cobra.Command) {
		cmd.Use = strings.ReplaceAll(cmd.Use, "] (", `] \(`) // Markdown would take it for a link
	})
	if err := doc.GenManTree(root, &doc.GenManHeader{Section: "1", Source: "guardexec", Manual: "guardexec manual"}, dir); err != nil {
		t.Fatal(err)
	}
	eachCommand(root, func(cmd *cobra.Command) {
		page, err := os.ReadFile(filepath.Join(dir, strings.ReplaceAll(cmd.CommandPath(), " ", "-")+".1"))
		if err != nil || cmd.Short == "" {
			t.Errorf("%s: %v, summary %q", cmd.CommandPath(), err, cmd.Short)
		}
		if synopsis := strings.ReplaceAll(cmd.UseLine(), `\`, ""); !strings.Contains(string(page), synopsis) {
			t.Errorf("the page lacks its synopsis, %s", synopsis)
		}
	})
}

func eachCommand(cmd *cobra.Command, visit func(*cobra.Command)) {
	visit(cmd)
	for _, sub := range cmd.Commands() {
		if sub.IsAvailableCommand() {
			eachCommand(sub, visit)
		}
	}
}
