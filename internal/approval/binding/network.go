package binding

import (
	"slices"
	"strings"

	"github.com/guardexec/guardexec/internal/text/brief"
	"github.com/guardexec/guardexec/policy"
)

const networkLabel = "network in the sandbox: "

// withNetwork adds to a request's contexts what it will reach from the sandbox.
func withNetwork(contexts []string, request policy.Request) []string {
	reach := "all of this machine's"
	switch {
	case !request.Enforced.Sandbox || request.Intercepted:
		return contexts
	case request.Enforced.Offline && len(request.Hosts) == 0:
		reach = "none; each host that it tries asks"
	case request.Enforced.Offline:
		reach = strings.Join(brief.Words(request.Hosts), ", ") + "; any other host asks"
	}
	return append(slices.Clone(contexts), networkLabel+reach)
}

// NetworkNotes picks that line out again.
func NetworkNotes(contexts []string) []string {
	return slices.DeleteFunc(slices.Clone(contexts), func(line string) bool { return !strings.HasPrefix(line, networkLabel) })
}
