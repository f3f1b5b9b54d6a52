package hooks

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/guardexec/guardexec/internal/agent/hosts"
	"github.com/guardexec/guardexec/internal/pipeline"
	"github.com/guardexec/guardexec/internal/scope/workspace"
	"github.com/guardexec/guardexec/internal/text/lazy"
	"github.com/guardexec/guardexec/parse"
)

const (
	// maxShownArguments is the most of an MCP call's arguments that an approver is shown.
	maxShownArguments = 16 << 10
	// maxArgumentValues bounds memory: once Rego has them, small values take a hundred times their size.
	maxArgumentValues = 100_000
)

// useTool answers for a tool that runs no command.
func (h *hook) useTool(ctx context.Context) hosts.Reply {
	if countValues(h.call.Input) > maxArgumentValues {
		return h.malformed(ctx, fmt.Errorf("the tool's arguments are past the limit of %d values", maxArgumentValues))
	}
	use, subjects, err := h.toolUse()
	if err != nil {
		return h.malformed(ctx, err)
	}
	arguments, _ := json.Marshal(h.call.Input) // it has just been decoded
	decoder := json.NewDecoder(bytes.NewReader(arguments))
	decoder.UseNumber()
	if err := decoder.Decode(&use.Arguments); err != nil {
		return h.malformed(ctx, err)
	}
	call := h.guard.Tool(use, subjects)
	// Standard input ties an approval or a grant to this very call, and the log has only its digest.
	switch {
	case h.tool.Kind == hosts.Read || h.tool.Kind == hosts.Fetch:
		call.Request.Stdin = digest([]byte(call.Request.Text())) // whichever part of it is wanted
	case use.MCP.Tool != "" && len(use.Writes) == 0 && len(arguments) <= maxShownArguments:
		call.Request.Stdin = use.Name + " " + string(arguments)
	default:
		call.Request.Stdin = digest(append([]byte(use.Name), arguments...))
	}
	return h.decide(ctx, call)
}

// countValues counts at any depth, without decoding. An empty list or object counts twice.
func countValues(object hosts.Object) int {
	count := len(object)
	for _, member := range object {
		quoted := false
		for i := 0; i < len(member); i++ {
			switch c := member[i]; {
			case c == '\\':
				i++
			case c == '"':
				quoted = !quoted
			case !quoted && (c == ',' || c == '[' || c == '{'):
				count++
			}
		}
	}
	return count
}

func digest(arguments []byte) string {
	return fmt.Sprintf("the tool's arguments, with the SHA-256 %x", sha256.Sum256(arguments))
}

// toolUse returns the footprint of the call, and the paths and URLs by which people know it.
func (h *hook) toolUse() (use pipeline.ToolUse, subjects []string, err error) {
	var named hosts.Use
	if h.tool.Kind != 0 {
		named, err = h.tool.Use(h.call)
	} else if use.MCP.Server, use.MCP.Tool = h.Host.MCP(h.call); use.MCP.Tool != "" {
		named = hosts.MCPUse(use.MCP.Tool, h.call)
	}
	if err != nil {
		return use, nil, err
	}
	use.Name, use.Complete = h.call.Tool, h.tool.Kind != 0 || len(named.Reads) > 0
	for _, address := range named.URLs {
		switch parsed, err := parseURL(address); {
		case err != nil && h.tool.Kind == hosts.Fetch:
			return use, nil, fmt.Errorf("the tool %s is given a URL that cannot be read: %w", use.Name, err)
		case err != nil:
		case parsed.Scheme == "file":
			named.Reads = append(named.Reads, parsed.Path)
		default:
			use.Hosts, use.Effects = append(use.Hosts, strings.TrimSuffix(strings.ToLower(parsed.Hostname()), ".")), []string{"network"}
			subjects = append(subjects, address)
		}
	}
	dir := resolve(h.project, h.call.Dir)
	paths := func(named []string) (all []string) {
		for _, path := range named {
			all, subjects = append(all, readings(path, dir, h.dirs.Home)...), append(subjects, path)
		}
		return all
	}
	use.Reads, use.Writes, use.Deletes = paths(named.Reads), paths(named.Writes), paths(named.Deletes)
	changes := len(use.Writes)+len(use.Deletes) > 0
	use.Shows = len(use.Reads) > 0 && !named.NamesOnly && !changes
	if h.tool.Kind == hosts.Search && len(use.Reads) > 0 || named.Globs != nil {
		use.Search = &parse.Search{Patterns: named.Patterns, Globs: named.Globs}
	}
	if changes {
		use.Protected, err = h.hookSettings()
	}
	return use, subjects, err
}

var webScheme = lazy.Regexp(`(?i)^(https?|wss?|ftp):/*`)

// parseURL reads an address as browsers do: tabs and line ends do not count, a
// backslash is a slash, and the scheme or its slashes may be left out.
func parseURL(address string) (*url.URL, error) {
	address = strings.NewReplacer("\t", "", "\n", "", "\r", "", `\`, "/").Replace(strings.TrimSpace(address))
	address = webScheme().ReplaceAllString(address, "$1://")
	if !strings.HasPrefix(strings.ToLower(address), "file:") {
		scheme, rest, found := strings.Cut(address, "://")
		if !found || strings.ContainsAny(scheme, "/?#.") {
			scheme, rest = "https", address
		}
		// Only the host matters, and browsers take paths that package url does not.
		address = scheme + "://" + rest[:strings.IndexAny(rest+"/", "/?#")]
	}
	parsed, err := url.Parse(address)
	if err != nil || parsed.Scheme != "file" && parsed.Hostname() == "" {
		return nil, errors.New("it has no valid host")
	}
	return parsed, nil
}

// readings returns every absolute path that a host may take a path to mean.
// Between them they trim it, expand ~, drop a leading @ or file://, decode %
// escapes, and apply .. either before or after following links.
func readings(path, dir, home string) []string {
	tidy := strings.TrimSpace(strings.ReplaceAll(path, "\x00", ""))
	spellings := []string{path, tidy, strings.TrimPrefix(tidy, "file://")}
	if rest, ok := strings.CutPrefix(tidy, "@"); ok {
		spellings = append(spellings, rest, strings.TrimLeft(rest, "/"))
	}
	if rest, ok := strings.CutPrefix(strings.TrimPrefix(tidy, "@")+"/", "~/"); ok {
		spellings = append(spellings, home+"/"+strings.TrimSuffix(rest, "/"))
	}
	var paths []string
	for _, spelling := range spellings {
		if !filepath.IsAbs(spelling) {
			spelling = dir + "/" + spelling
		}
		if paths = append(paths, filepath.Clean(spelling)); strings.Contains(spelling, "/..") {
			paths = append(paths, spelling)
		}
		if decoded, err := url.PathUnescape(spelling); err == nil {
			paths = append(paths, filepath.Clean(decoded))
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// hookSettings lists the files that install a hook or can turn it off. It
// covers every host, since one agent could otherwise free another.
func (h *hook) hookSettings() ([]string, error) {
	home := h.dirs.Home
	found, err := workspace.Find(h.Operator.Workspace, h.project, home, nil)
	var paths []string
	for _, host := range hosts.All() {
		for _, project := range append(found.Dirs, h.project) {
			for _, scope := range hosts.Scopes() {
				if files := host.Files(scope, hosts.Machine{Home: home, Project: project, Env: h.Operator.Env}); files.Hooks != "" {
					paths = append(append(paths, files.Hooks), files.Switches...)
				}
			}
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths), err
}
