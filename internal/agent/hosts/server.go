package hosts

import (
	"time"

	"github.com/guardexec/guardexec/internal/text/confedit"
)

const (
	serverEntry = "MCP server"
	// callTimeout outlasts a wait for approval followed by the longest run.
	callTimeout = 15 * time.Minute
)

// program is the part of an MCP server's entry that most hosts share.
type program struct {
	Command string   `json:"command" toml:"command" yaml:"command"`
	Args    []string `json:"args" toml:"args" yaml:"args"`
}

func (p program) argv() []string {
	if p.Command == "" {
		return nil
	}
	return append([]string{p.Command}, p.Args...)
}

// jsonServer is guardexec's member of a section of a JSON file.
func jsonServer(path, section string, value any) Entry {
	at := []string{section, ownName}
	return jsonEntry(serverEntry, path,
		func(doc *confedit.JSON) error { return doc.Set(at, value) },
		func(doc *confedit.JSON) error { doc.Delete(at); return nil })
}

func readJSONServer(text string) ([]string, error) {
	var own program
	err := getJSON(text, []string{"mcpServers", ownName}, &own)
	return own.argv(), err
}

// tableServer is guardexec's member of mcp_servers in a TOML or YAML file.
func tableServer(path string, value any, set func(text, section, name string, value any) (string, error)) Entry {
	return Entry{
		What: serverEntry, Path: path,
		Put:  func(text string) (string, error) { return set(text, "mcp_servers", ownName, value) },
		Drop: func(text string) (string, error) { return set(text, "mcp_servers", ownName, nil) },
	}
}

func readTableServer(unmarshal func([]byte, any) error) func(string) ([]string, error) {
	return func(text string) ([]string, error) {
		var settings struct {
			Servers struct {
				Own program `toml:"guardexec" yaml:"guardexec"`
			} `toml:"mcp_servers" yaml:"mcp_servers"`
		}
		err := unmarshal([]byte(text), &settings)
		return settings.Servers.Own.argv(), err
	}
}
