package parse

// NetworkUse says whether a command may use the network.
type NetworkUse string

// The answers, going by the command's effects.
const (
	NetworkNone     NetworkUse = "none"     // a spec describes all that it does, and none of it is
	NetworkUses     NetworkUse = "uses"     // that is its purpose, or a part of it
	NetworkPossible NetworkUse = "possible" // it runs code that was not read, or is not known
)

// Package is a package that a command installs or fetches by name. Those that it depends on are not listed.
type Package struct {
	// Ecosystem is "npm", "pypi", "crates", "go", "rubygems" or "packagist", or else the program's name.
	Ecosystem string `json:"ecosystem"`
	// Name is in the form that the ecosystem compares. For an alias it is the real
	// package. It is empty for what comes from a URL or a repository.
	Name string `json:"name"`
	// Version is the version or range as written, and empty for any.
	Version string `json:"version"`
	// Registry is "default" unless a flag, a variable or a settings file names another. It
	// is then that, or the URL that the package comes from, without credentials.
	Registry string `json:"registry"`
	// Declared is set if a manifest names the package, and not the command.
	Declared bool `json:"declared"`
	// Known is false if any part cannot be known. The entry may then stand for any number of packages.
	Known bool `json:"known"`
}

// Ref is a reference that a push updates.
type Ref struct {
	// From is what is pushed, as written. It is empty for a deletion.
	From string `json:"from"`
	// To is the full name on the remote, such as refs/heads/main. It has a * where the
	// push takes many, as with --all, and where a part cannot be known.
	To string `json:"to"`
	// Force is set if it may overwrite what is there, and Deletes if it may remove it.
	Force   bool `json:"force"`
	Deletes bool `json:"deletes"`
	// Known is false if a part of To cannot be known.
	Known bool `json:"known"`
}

// URL is an address that a command names. Its user and password are left out.
type URL struct {
	// Scheme is in lower case, and empty if none is written.
	Scheme string `json:"scheme"`
	// Hostname is in lower case, without the port.
	Hostname string `json:"hostname"`
	// Port is 0 unless it is written, or the scheme has a usual one.
	Port int `json:"port"`
	// Path is decoded, with its dot segments resolved.
	Path string `json:"path"`
	// Query is as written, without the question mark and with tokens masked.
	Query string `json:"query"`
	// Known is false if a part cannot be known, or if programs could read the address differently.
	Known bool `json:"known"`
}
