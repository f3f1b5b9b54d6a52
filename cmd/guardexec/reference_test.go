package main

import (
	"bytes"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

var update = flag.Bool("update", false, "regenerate docs/commands.md")

const commandsIntroduction = "# Commands\n\n" +
	"Generated from the command tree by `go test ./cmd/guardexec -run Reference -update`. " +
	"`guardexec COMMAND --help` and the man pages say the same. [Exit status and limits](limits.md) hold for all of them.\n"

func TestCommandReferenceIsCurrent(t *testing.T) {
	page := bytes.NewBufferString(commandsIntroduction)
	root := rootCommand(&app{})
	root.InitDefaultCompletionCmd()
	writeBlock(page, root.Example)
	writeFlags(page, root)
	for _, group := range root.Groups() {
		writeGroup(page, root, group)
	}

	const path = "../../docs/commands.md"
	if *update {
		if err := os.WriteFile(path, page.Bytes(), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if got, err := os.ReadFile(path); err != nil || !bytes.Equal(got, page.Bytes()) {
		t.Errorf("%s is out of date (%v); run: go test ./cmd/guardexec -run Reference -update", path, err)
	}
}

func writeGroup(page *bytes.Buffer, root *cobra.Command, group *cobra.Group) {
	commands := slices.DeleteFunc(slices.Clone(root.Commands()), func(cmd *cobra.Command) bool {
		return cmd.GroupID != group.ID || !cmd.IsAvailableCommand()
	})
	fmt.Fprintf(page, "\n## %s\n\n| Command | Does |\n|---|---|\n", strings.TrimSuffix(group.Title, ":"))
	for _, cmd := range commands {
		fmt.Fprintf(page, "| [`%s`](#guardexec-%[1]s) | %s |\n", cmd.Name(), markdownText.Replace(cmd.Short))
	}
	for _, cmd := range commands {
		if cmd.Name() != "completion" { // cobra's own help for each shell is long, and changes with cobra
			eachCommand(cmd, func(cmd *cobra.Command) { writeCommand(page, cmd) })
		} else {
			fmt.Fprintf(page, "\n### %s\n\n`guardexec completion SHELL --help` says how to load the script.\n", cmd.CommandPath())
		}
	}
}

func writeCommand(page *bytes.Buffer, cmd *cobra.Command) {
	fmt.Fprintf(page, "\n### %s\n\n%s.\n", cmd.CommandPath(), markdownText.Replace(cmd.Short))
	parts := []string{cmd.UseLine(), cmd.Long, cmd.Example}
	writeBlock(page, strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "\n\n"))
	writeFlags(page, cmd)
}

// writeBlock keeps a help text as it is laid out for a terminal.
func writeBlock(page *bytes.Buffer, text string) {
	fmt.Fprintf(page, "\n```text\n%s\n```\n", strings.Trim(text, "\n"))
}

var markdownText = strings.NewReplacer("|", `\|`, "*", `\*`, "<", `\<`)

func writeFlags(page *bytes.Buffer, cmd *cobra.Command) {
	if !cmd.HasAvailableLocalFlags() {
		return
	}
	page.WriteString("\n| Flag | Meaning |\n|---|---|\n")
	cmd.LocalFlags().VisitAll(func(option *pflag.Flag) {
		if option.Hidden {
			return
		}
		name := "--" + option.Name
		if option.Shorthand != "" {
			name = "-" + option.Shorthand + ", " + name
		}
		value, meaning := pflag.UnquoteUsage(option)
		if option.Value.Type() != "bool" {
			name += " " + value
		}
		if !slices.Contains([]string{"", "0", "0s", "false", "[]"}, option.DefValue) {
			meaning += " (default " + option.DefValue + ")"
		}
		fmt.Fprintf(page, "| `%s` | %s |\n", name, markdownText.Replace(meaning))
	})
}
