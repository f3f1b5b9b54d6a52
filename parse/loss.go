package parse

// State says what stands behind the content of a path.
type State string

// The states, from the least at stake to the most.
const (
	StateUnknown     State = ""             // not examined, or there is nothing to examine
	StateAbsent      State = "absent"       // the path does not exist
	StateBuildOutput State = "build-output" // a tool can make it again
	StateLog         State = "log"          // a log that git does not track
	StateSession     State = "session"      // this session or this request made it
	StateCommitted   State = "committed"
	StateIgnored     State = "ignored"
	StateUntracked   State = "untracked" // also outside any repository
	StateModified    State = "modified"  // also staged only
)

// Loss is something that a command would destroy.
type Loss struct {
	// Name is the path within the workspace, or the name of a branch or stash.
	Name  string    `json:"name"`
	State State     `json:"state"`
	Kind  LossKind  `json:"kind"`
	Cause LossCause `json:"cause"`
	// Through is the Path of the entry in the command's writes or deletes that leads to it, if any.
	Through string `json:"through"`
}

// LossKind is what sort of thing is lost.
type LossKind string

// The kinds of loss.
const (
	LossFile       LossKind = "file" // any other file, or the committed files of a directory
	LossSource     LossKind = "source"
	LossDatabase   LossKind = "database"
	LossStateFile  LossKind = "state" // such as Terraform's
	LossSecrets    LossKind = "secrets"
	LossRepository LossKind = "repository" // a .git directory
	LossCommits    LossKind = "commits"
	LossStash      LossKind = "stash"
)

// LossCause is how something is lost.
type LossCause string

// The causes of loss.
const (
	CauseDeleted   LossCause = "deleted"
	CauseReplaced  LossCause = "replaced"  // other content takes its place
	CauseEmptied   LossCause = "emptied"   // by the command that was meant to read it
	CauseCollision LossCause = "collision" // it is moved to a name that another file is then moved to
	CauseCleared   LossCause = "cleared"   // it lies where a build tool puts its output
	CauseBulkEdit  LossCause = "bulk-edit" // a search hands it to an editor
	CauseDiscarded LossCause = "discarded" // by git reset, clean and their like
	CauseWorktree  LossCause = "worktree"  // it lies in a worktree that is removed
	CauseTaken     LossCause = "taken"     // it belongs to another worktree
	CauseAborted   LossCause = "aborted"   // its conflict was resolved in a merge that is given up
)
