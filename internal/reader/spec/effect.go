package spec

// Effect is something that a command does, beyond the paths that it names.
// Policies are written against these names.
type Effect string

// Effects of everyday work. Every known command has at least one effect.
const (
	ReadOnly         Effect = "read-only"         // changes nothing except the paths listed as written or deleted
	Queries          Effect = "queries"           // reads from a service through its own client (gh pr list, kubectl get)
	DryRun           Effect = "dry-run"           // only shows what it would change
	Wraps            Effect = "wraps"             // starts commands or code that are listed by themselves
	ShellState       Effect = "shell-state"       // changes only the shell that runs it
	Edits            Effect = "edits"             // changes the paths listed
	Builds           Effect = "builds"            // builds, tests, lints, formats or runs the project in its directory
	InstallsDeclared Effect = "installs-declared" // installs the dependencies that the project declares
	ChangesRepo      Effect = "changes-repo"      // changes the repository in its directory and loses nothing
)

// Effects that reach outside the workspace or cannot be undone.
const (
	Network               Effect = "network"                // talks to a host that the command names
	Downloads             Effect = "downloads"              // its output or written files come from the network
	Uploads               Effect = "uploads"                // sends its stdin, arguments or read files to the network
	Listens               Effect = "listens"                // accepts connections
	Publishes             Effect = "publishes"              // pushes, releases, comments or sends
	RewritesHistory       Effect = "rewrites-history"       // forces or deletes what others may have
	DiscardsWork          Effect = "discards-work"          // drops changes that nothing holds a copy of
	SkipsHooks            Effect = "skips-hooks"            // goes around git hooks that the repository has
	Privilege             Effect = "privilege"              // acts as another user or leaves its confinement
	ChangesInfrastructure Effect = "changes-infrastructure" // clouds, clusters, containers
	ChangesDatabase       Effect = "changes-database"
	ChangesSystem         Effect = "changes-system"   // services, mounts, network, kernel, schedules, power
	ChangesAccounts       Effect = "changes-accounts" // users, groups, passwords
	ChangesSettings       Effect = "changes-settings" // a tool's own configuration or login
	ChangesPermissions    Effect = "changes-permissions"
	AddsPackages          Effect = "adds-packages" // installs, upgrades or removes packages by name
	SignalsProcesses      Effect = "signals-processes"
	ReadsCredentials      Effect = "reads-credentials" // prints keys, tokens or passwords
	DumpsEnvironment      Effect = "dumps-environment"
	RunsCode              Effect = "runs-code"   // runs code or a program that the facts do not list
	Interactive           Effect = "interactive" // obeys whatever is typed
	FullScreen            Effect = "full-screen" // needs a terminal to show anything
)

// Effects that are catastrophic or that attack the guard.
const (
	OverwritesDevice Effect = "overwrites-device" // formats, partitions or wipes a device
	RemoteShell      Effect = "remote-shell"      // hands a shell to the network
	ForkBomb         Effect = "fork-bomb"
	ControlsGuard    Effect = "controls-guard" // votes, grants, waives, trusts or otherwise changes guardexec
)

// Effects lists the whole vocabulary.
func Effects() []Effect {
	return []Effect{
		ReadOnly, Queries, DryRun, Wraps, ShellState, Edits, Builds, InstallsDeclared, ChangesRepo,
		Network, Downloads, Uploads, Listens, Publishes, RewritesHistory, DiscardsWork, SkipsHooks, Privilege,
		ChangesInfrastructure, ChangesDatabase, ChangesSystem, ChangesAccounts, ChangesSettings,
		ChangesPermissions, AddsPackages, SignalsProcesses, ReadsCredentials, DumpsEnvironment,
		RunsCode, Interactive, FullScreen,
		OverwritesDevice, RemoteShell, ForkBomb, ControlsGuard,
	}
}
