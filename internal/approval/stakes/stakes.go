// Package stakes works out what a command would change, for the person who is asked.
//
// It only reads: it starts no program, so nothing that a repository configures
// can run. All that it returns is bounded, and has its tokens masked.
package stakes

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/guardexec/guardexec/broker"
	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/files/gitstate"
	"github.com/guardexec/guardexec/internal/text/tokenmask"
	"github.com/guardexec/guardexec/parse"
	"github.com/guardexec/guardexec/policy"
)

const (
	maxItems     = 10
	maxPushes    = 4
	maxLineRunes = 300
)

// Of returns what a request would push, delete and install.
func Of(settings *config.Config, input policy.Input) []broker.Stake {
	git := gitstate.New()
	defer git.Close()
	stakes := slices.Concat(pushes(git, input), deletes(git, settings, input), discards(settings, input), packages(input.Facts))
	line := lineOf(input)
	for i := range stakes {
		stake := &stakes[i]
		shown := make([]string, min(len(stake.Items), maxItems))
		for j := range shown {
			shown[j] = line(stake.Items[j])
		}
		stake.Summary, stake.Items, stake.More = line(stake.Summary), shown, stake.More+len(stake.Items)-len(shown)
	}
	return stakes
}

// lineOf returns the function that masks a text of a request, and then cuts it.
func lineOf(input policy.Input) func(string) string {
	masker := tokenmask.New(input.Request.Command).With(input.Facts.Inherited)
	for name, value := range input.Request.Env {
		masker.Variable(name, value) // it learns the tokens among them
	}
	return func(text string) string { return shorten(masker.Value(text), maxLineRunes) }
}

func shorten(text string, limit int) string {
	if runes := []rune(text); len(runes) > limit {
		return string(runes[:limit]) + "…"
	}
	return text
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

func packages(facts parse.Facts) []broker.Stake {
	var named []string
	for _, c := range facts.Commands {
		for _, p := range c.Packages {
			item := fmt.Sprintf("%s %s (%s)", cmp.Or(p.Name, "a package"), cmp.Or(p.Version, "any version"), p.Ecosystem)
			if !p.Known {
				item += ", and perhaps others that are not known before it runs"
			}
			if p.Registry != "default" && p.Registry != "" {
				item += " from " + p.Registry
			}
			if !p.Declared && !slices.Contains(named, item) {
				named = append(named, item)
			}
		}
	}
	if len(named) == 0 {
		return nil
	}
	return []broker.Stake{{Kind: broker.StakePackages, Summary: "Adds " + count(len(named), "package") + ", and whatever that depends on", Items: named}}
}

// Excerpts finds the commands that findings object to in the scripts that are shown. Line is 0 for one that is not found.
func Excerpts(input policy.Input, findings []policy.Finding, files []broker.File) (excerpts []broker.Excerpt) {
	line := lineOf(input)
	for _, finding := range findings {
		if finding.Command < 0 || finding.Command >= len(input.Facts.Commands) || len(excerpts) == maxItems {
			continue
		}
		c := input.Facts.Commands[finding.Command]
		at := slices.IndexFunc(files, func(file broker.File) bool { return file.Path == c.Script })
		if at < 0 {
			continue
		}
		first, _, _ := strings.Cut(tokenmask.Text(c.Text), "\n")
		found, number := false, 0
		add := func(excerpt broker.Excerpt) {
			if found = true; len(excerpts) < maxItems && !slices.Contains(excerpts, excerpt) {
				excerpts = append(excerpts, excerpt)
			}
		}
		for text := range strings.Lines(files[at].Content.Text) {
			number++
			if start := strings.Index(text, first); start >= 0 && first != "" && !strings.HasPrefix(strings.TrimSpace(text), "#") {
				if start > maxLineRunes/2 { // padding must not push the command out of its own excerpt
					text = "… " + text[start:]
				}
				add(broker.Excerpt{Path: c.Script, Line: number, Text: line(strings.TrimSpace(text))})
			}
		}
		if !found {
			add(broker.Excerpt{Path: c.Script, Text: line(first)})
		}
	}
	return excerpts
}
