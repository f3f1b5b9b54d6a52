package hooks

import (
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/guardexec/guardexec/internal/agent/hosts"
)

// DefaultWait suits a hook written by hand, whose timeout is not known.
const DefaultWait = time.Minute - Margin

// SpentVariable tells guardexec how much of the host's time guardexec-hook has used.
const SpentVariable = "GUARDEXEC_HOOK_SPENT"

// NamedHost finds the host even in a wrong command line, so that the failure is put in its way.
func NamedHost(args []string) (host hosts.Host) {
	for i, arg := range args {
		if found, err := hosts.Find(arg); err == nil && (i == 0 || !slices.Contains([]string{"--agent", "--session", "--workspace"}, args[i-1])) {
			return found
		}
	}
	return host
}

// Give writes a reply, and returns the exit status.
func Give(stdout, stderr io.Writer, reply hosts.Reply) int {
	if reply.Stdout != "" {
		if _, err := io.WriteString(stdout, reply.Stdout); err != nil {
			reply = hosts.Failure(fmt.Errorf("writing the answer: %w", err))
		}
	}
	if reply.Stderr != "" {
		fmt.Fprint(stderr, reply.Stderr)
	}
	return reply.Status
}
