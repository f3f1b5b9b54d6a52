package parse

import (
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/guardexec/guardexec/internal/reader/spec"
	"github.com/guardexec/guardexec/internal/text/tokenmask"
)

// describeReach adds what a reading says that the command reaches.
func (in *invocation) describeReach() {
	for _, wanted := range in.reading.Packages {
		wanted.Registry = tokenmask.Value(wanted.Registry)
		in.Packages = append(in.Packages, Package(wanted))
	}
	for _, ref := range in.reading.Refs {
		in.Refs = append(in.Refs, Ref(ref))
	}
	for _, address := range in.reading.Addresses {
		in.URLs = addNew(in.URLs, splitURL(address))
	}
}

var usualPorts = map[string]int{"http": 80, "https": 443, "ws": 80, "wss": 443, "ssh": 22, "ftp": 21}

func splitURL(address spec.Address) URL {
	text := strings.ReplaceAll(address.Text, spec.Hole, "*")
	if !strings.Contains(text, "://") {
		// In host:path, as scp and git write it, what follows the colon is no port.
		host, rest, found := strings.Cut(text, ":")
		port, _, _ := strings.Cut(rest, "/")
		if _, err := strconv.Atoi(port); found && err != nil && !strings.ContainsAny(host, "/[?") {
			text = host + "/" + strings.TrimPrefix(rest, "/")
		}
		text = "//" + text
	}
	parsed, err := url.Parse(text)
	if err != nil || strings.ToLower(parsed.Hostname()) != address.Host {
		return URL{Hostname: address.Host}
	}
	split := URL{Scheme: parsed.Scheme, Hostname: address.Host, Port: usualPorts[parsed.Scheme], Path: path.Clean("/" + parsed.Path), Query: parsed.RawQuery}
	if strings.HasSuffix(parsed.Path, "/") && split.Path != "/" {
		split.Path += "/"
	}
	if port, err := strconv.Atoi(parsed.Port()); err == nil {
		split.Port = port
	}
	// curl makes several addresses of braces and brackets, and a backslash ends the host for some.
	split.Known = !strings.ContainsAny(address.Text, spec.Hole+`\{`) && !strings.Contains(parsed.Path+parsed.RawQuery, "[")
	// Some tokens are recognised only within the whole address.
	for _, token := range tokenmask.Tokens(text) {
		hide := strings.NewReplacer(token, tokenmask.Mask)
		split.Path, split.Query = hide.Replace(split.Path), hide.Replace(split.Query)
	}
	if masked := tokenmask.Value(text); strings.Contains(masked, tokenmask.Mask) && parsed.User == nil && !strings.Contains(split.Path+split.Query, tokenmask.Mask) {
		split.Path, split.Query, split.Known = tokenmask.Mask, "", false
	}
	return split
}

// networkUse needs the command's other facts to be complete.
func (c *Command) networkUse() NetworkUse {
	does := func(effects ...spec.Effect) bool {
		return slices.ContainsFunc(effects, func(effect spec.Effect) bool { return slices.Contains(c.Effects, string(effect)) })
	}
	unsure := func(u Unknown) bool { return u.Kind != UnknownOperand && u.Kind != UnknownDirectory }
	switch {
	case len(c.Hosts)+len(c.URLs) > 0 || c.Remote != "" || c.Stdin == StdinNetwork,
		does(spec.Queries, spec.InstallsDeclared, spec.Network, spec.Downloads, spec.Uploads, spec.Listens, spec.Publishes,
			spec.ChangesInfrastructure, spec.AddsPackages, spec.RemoteShell):
		return NetworkUses
	case c.Program != "" && (!c.Known || c.ByPath && c.Executable.Zone != ZoneSystem), slices.ContainsFunc(c.Unknowns, unsure),
		c.Code.Source != CodeNone && !c.Code.Understood,
		does(spec.Builds, spec.DryRun, spec.RunsCode, spec.Interactive, spec.ChangesDatabase, spec.ChangesSystem, spec.ChangesSettings,
			spec.ReadsCredentials):
		return NetworkPossible
	}
	return NetworkNone
}
