package local

import (
	"cmp"
	_ "embed"
	"encoding/json"
	"fmt"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/rules/rulefiles"
)

//go:embed configured.rego
var configuredRego string

// configuredRule is one of [[rules]], as configured.rego reads it.
type configuredRule struct {
	Command   string `json:"command"`
	Verdict   string `json:"verdict"`
	Reason    string `json:"reason"`
	Workspace string `json:"workspace"`
	// Program is the base name, and Path the first word if that has a slash.
	Program string `json:"program"`
	Path    string `json:"path"`
	// Args holds the other words, which Flags and Words share out between them.
	Args  []string `json:"args"`
	Flags []string `json:"flags"`
	Words []string `json:"words"`
	Open  bool     `json:"open"`
	// Pattern finds Words among options, in arguments that each follow a NUL.
	Pattern string `json:"pattern"`
}

// Configured returns a layer for each file that has [[rules]]. It is trusted as far as the Rego beside that file is.
func Configured(settings *config.Config) ([]rulefiles.Layer, error) {
	var layers []rulefiles.Layer
	for _, layer := range []rulefiles.Layer{{Name: System, Trusted: true}, {Name: User, Trusted: !settings.Locked}} {
		byProgram := map[string][]configuredRule{}
		for _, rule := range settings.Rules {
			if rule.FromUser != (layer.Name == User) {
				continue
			}
			read, err := readRule(rule, layer.Name, settings.Dirs.Home)
			if err != nil {
				return nil, err
			}
			// Some file systems ignore case, so a refusal must too.
			key := strings.ToLower(read.Program)
			byProgram[key] = append(byProgram[key], read)
		}
		if len(byProgram) == 0 {
			continue
		}
		data, err := json.Marshal(byProgram)
		if err != nil {
			return nil, err
		}
		layer.Files = map[string]string{"configured.rego": configuredRego, "configured/data.json": string(data)}
		layers = append(layers, layer)
	}
	return layers, nil
}

func readRule(rule config.Rule, layer, home string) (configuredRule, error) {
	words, open, err := rule.Words()
	if err != nil {
		return configuredRule{}, fmt.Errorf("the rule %q: %w", rule.Command, err)
	}
	for i, word := range words {
		if rest, found := strings.CutPrefix(word, "~/"); found {
			words[i] = home + "/" + rest
		}
	}
	isFlag := func(word string) bool { return len(word) > 1 && word[0] == '-' }
	read := configuredRule{
		Command: rule.Command, Verdict: rule.Verdict, Workspace: string(rule.Workspace),
		Reason:  cmp.Or(strings.TrimSpace(rule.Reason), fmt.Sprintf("matches the rule %q of the %s configuration", rule.Command, layer)),
		Program: path.Base(words[0]), Args: words[1:], Open: open,
		Words: slices.DeleteFunc(slices.Clone(words[1:]), isFlag),
		Flags: slices.DeleteFunc(slices.Clone(words[1:]), func(word string) bool { return !isFlag(word) }),
	}
	if strings.Contains(words[0], "/") {
		read.Path = words[0]
	}
	if resolved, err := filepath.EvalSymlinks(read.Workspace); err == nil && read.Workspace != "" {
		read.Workspace = resolved
	}
	const options = `(\x00-[^\x00]*(\x00[^\x00]*)?)*`
	read.Pattern = "^"
	for _, word := range read.Words {
		read.Pattern += options + `\x00` + regexp.QuoteMeta(word)
	}
	read.Pattern += `(\x00|$)`
	return read, nil
}
