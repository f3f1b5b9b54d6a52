package spec

import (
	"embed"
	"slices"
	"strings"
	"sync"
)

// tables hold the options that real programs list in their help, a line a
// command. They tell which options take a value, and nothing of what one does.
//
// `make test` checks the specs against the tables, and runs none of those programs. `make test-options` compares each
// table with its program, where the recorded version is pinned or installed, and `make options` records them again.
// Both need micromamba and npm.
//
//go:embed options/*.txt
var tables embed.FS

// recordedCommands holds the options of each command that has a table.
var recordedCommands sync.Map

// tableOf returns the text in which a program's options are recorded, if any.
func tableOf(words []string) string {
	names := []string{words[0], "coreutils"}
	switch {
	case words[0] == "cmp":
		names = []string{"diff"}
	case words[0] == "pg_dump":
		names = []string{"psql"}
	case words[0] == "docker" && len(words) > 1 && words[1] == "compose":
		names = []string{"docker-compose"}
	}
	for _, name := range names {
		if text, err := tables.ReadFile("options/" + name + ".txt"); err == nil {
			return string(text)
		}
	}
	return ""
}

// recordedOptions returns the options of a command such as "git push".
func recordedOptions(words []string) []*option {
	command := strings.Join(words, " ")
	if known, ok := recordedCommands.Load(command); ok {
		return known.([]*option)
	}
	var options []*option
	table, own := tableOf(words), false
	for _, key := range []string{words[0] + " *", command} {
		var rest string
		_, rest, own = strings.Cut(table, "\n"+key+":")
		line, _, _ := strings.Cut(rest, "\n")
		parsed, _ := parseOptions(line) // a test parses every table
		options = append(options, parsed...)
	}
	// Other commands are not kept, since a caller can make up any number of them.
	if own || len(words) == 1 && options != nil {
		recordedCommands.Store(command, options)
	}
	return options
}

// recorded returns the real options of the command so far.
func (r *run) recorded() []*option {
	if r.table == nil {
		words := append([]string{r.call.Program}, r.Subcommand...)
		switch {
		case matchGlob("pip#", words[0]):
			words[0] = "pip"
		case words[0] == "docker-compose":
			words = append([]string{"docker", "compose"}, r.Subcommand...)
		}
		options := recordedOptions(words)
		r.table = &options
	}
	return *r.table
}

// listedAs returns the spec's entry for a real option, under whichever name.
func (r *run) listedAs(entry *option) *option {
	for _, name := range slices.Backward(entry.names) {
		// A parent's short option may mean something else to this subcommand.
		if o := findOption(r.options, name); o != nil && (len(name) > 2 || len(o.name()) == 2) {
			return o
		}
	}
	return nil
}
