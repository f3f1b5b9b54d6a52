package policy

import (
	"encoding/json"
	"strings"
	"sync"

	"github.com/guardexec/guardexec/internal/text/glob"
	"github.com/guardexec/guardexec/policy/rego"
)

// StripInherited reports whether an inherited variable is withheld from
// commands, because it makes a shell, loader or runtime run code.
func StripInherited(name string) bool {
	return matchesAny(variables().Stripped, name)
}

// SecretNameAllowed reports whether a secret may have this name. It may not
// have that of a variable that loads code or redirects a tool.
func SecretNameAllowed(name string) bool {
	for kind, patterns := range variables().Kinds {
		if kind != "credential" && matchesAny(patterns, name) {
			return false
		}
	}
	return true
}

func matchesAny(patterns []string, name string) bool {
	name = strings.ReplaceAll(strings.ToUpper(name), "/", "_")
	return glob.MatchAny(patterns, name)
}

// variableLists is data.variables of the built-in layer.
type variableLists struct {
	Kinds    map[string][]string `json:"kinds"`
	Stripped []string            `json:"stripped"`
}

var loadedVariables struct {
	sync.Once
	variableLists
}

func variables() *variableLists {
	loadedVariables.Do(func() {
		text, _ := rego.Builtin.ReadFile("variables/data.json")
		if err := json.Unmarshal(text, &loadedVariables.variableLists); err != nil {
			panic("the embedded variable lists are not JSON: " + err.Error())
		}
	})
	return &loadedVariables.variableLists
}
