// Package role lists the processes that guardexec starts by executing its own
// program again. Only argv[0] chooses a role: a process inherits its environment
// from strangers, and its name from nobody.
//
// The helper process imports it, so it keeps to the helper's short list of imports.
package role

import "os"

// Role is the argv[0] of a process that plays it.
type Role = string

// The roles. Package helper takes the first two, before the costly packages are
// initialised; package bwrap takes the last, and package engine the rest.
const (
	// Helper stands between a caller and its command. Its argument is the run's mark.
	Helper Role = "guardexec-helper"
	// Witness sees the signals that go to the caller's whole process group.
	Witness Role = "guardexec-witness"
	// Keeper is a helper that answers the exec gate for the processes that outlive
	// a command. Its arguments are the mark and then descriptors.
	Keeper Role = "guardexec-keeper"
	// Job runs a command in the background.
	Job Role = "guardexec-job"
	// Service is the service when it has been started on demand.
	Service Role = "guardexec-service"
	// Relay stands for a command on the other side of a launcher.
	Relay Role = "guardexec-relay"
	// Loopback keeps the network namespace that a sandbox's session shares.
	Loopback Role = "guardexec-loopback"
	// Sandbox is the first process inside the sandbox. It is the path of a link,
	// since bubblewrap before 0.9 cannot set argv[0].
	Sandbox Role = "/dev/guardexec-sandbox"
)

// Table gives the main function of each role.
type Table map[Role]func() (exitCode int)

// playable is written only during initialisation.
var playable = map[Role]bool{}

// Take never returns if this process was started in one of the table's roles.
// Call it from a package init, so that it works in any program that embeds the library.
func Take(table Table) {
	for role := range table {
		playable[role] = true
	}
	if main, found := table[Of(os.Args)]; found {
		os.Exit(main())
	}
}

// Of returns the role that argv names, if it is one at all.
func Of(argv []string) Role {
	if len(argv) == 0 {
		return ""
	}
	return argv[0]
}

// Playable reports whether this executable would take the role, and not run its own main again.
func Playable(role Role) bool { return playable[role] }
