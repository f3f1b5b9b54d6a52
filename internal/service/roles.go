package service

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/service/serverapi"
)

// Role is what a NATS login is for. It decides the subjects that the login may use.
type Role string

// The roles.
const (
	// Requester runs commands: it asks for approval and publishes audit records and job events.
	Requester Role = "requester"
	// Approver is a person's UI: it reads the queue and the audit trail, and votes.
	Approver Role = "approver"
	// Broker keeps the queue, and alone may use JetStream.
	Broker Role = "broker"
	// Node is a requester that also runs commands for others, and alone may hear their calls.
	Node Role = "node"
	// Auditor reads the fleet's log, its checkpoints and the list of machines. It may also follow the policy.
	Auditor Role = "auditor"
)

// Roles lists every role.
func Roles() []Role { return []Role{Requester, Approver, Broker, Node, Auditor} }

// permissions gives a role's rights. A login can read only its own inbox, so
// that it never sees the replies that are meant for another.
func (r Role) permissions(inboxPrefix string) (publish, subscribe serverapi.Subjects) {
	switch r {
	case Requester, Node:
		publish.Allow = []string{
			"guardexec.approval.submit.*", "guardexec.approval.cancel.*", "guardexec.approval.report.*", "guardexec.approval.presence",
			"guardexec.audit.>", "guardexec.job.>", "guardexec.node.>", "guardexec.policy.get.>",
			"guardexec.history.position", "guardexec.checkpoint.>", inboxPrefix + ".job.>",
		}
		subscribe.Allow = []string{
			"guardexec.approval.progress.*", "guardexec.approval.resolved.*", "guardexec.approval.present.*",
			"guardexec.job.>", "guardexec.policy.>",
		}
		if r == Node {
			publish.Allow, subscribe.Allow = append(publish.Allow, "_INBOX.>"), append(subscribe.Allow, "guardexec.node.>")
		}
	case Approver:
		publish.Allow = []string{
			"guardexec.approval.list", "guardexec.approval.get.*", "guardexec.approval.vote.*",
			"guardexec.approval.present.*", "guardexec.policy.>", "guardexec.history.read", "guardexec.node.survey", "guardexec.fleet.list",
		}
		subscribe.Allow = []string{"guardexec.approval.>", "guardexec.audit.>", "guardexec.checkpoint.>", "guardexec.job.>", "guardexec.policy.>"}
		// A UI that could listen on these could take a broker's place in the queue group.
		subscribe.Deny = []string{
			"guardexec.approval.submit.*", "guardexec.approval.cancel.*", "guardexec.approval.vote.*",
			"guardexec.approval.list", "guardexec.approval.get.*", "guardexec.approval.report.*",
		}
	case Auditor:
		publish.Allow = []string{"guardexec.history.read", "guardexec.fleet.list", "guardexec.policy.get.>"}
		subscribe.Allow = []string{"guardexec.audit.>", "guardexec.checkpoint.>", "guardexec.policy.changed"}
	case Broker:
		publish.Allow = []string{"guardexec.>", "_INBOX.>", "$JS.API.>", "$JS.ACK.>", "$JS.FC.>", "$KV.>", "$O.>"}
		subscribe.Allow = []string{"guardexec.>"}
	}
	if r != Auditor { // A report is a write, and its signer's key may be made up.
		publish.Allow = append(publish.Allow, "guardexec.fleet.report")
	}
	subscribe.Allow = append(subscribe.Allow, inboxPrefix+".>")
	return publish, subscribe
}

// InboxOf is the default inbox prefix of the login with this public nkey.
func InboxOf(publicKey string) string { return "_INBOX." + publicKey }

// ServerEntry is a login's entry for the users list of a nats-server configuration.
func (r Role) ServerEntry(publicKey string) string {
	var entry strings.Builder
	list := func(name string, subjects []string) {
		if len(subjects) == 0 {
			return
		}
		fmt.Fprintf(&entry, "      %s: [\n", name)
		for _, subject := range subjects {
			fmt.Fprintf(&entry, "        %s\n", strconv.Quote(subject))
		}
		entry.WriteString("      ]\n")
	}
	side := func(name string, rights serverapi.Subjects) {
		fmt.Fprintf(&entry, "    %s: {\n", name)
		list("allow", rights.Allow)
		list("deny", rights.Deny)
		entry.WriteString("    }\n")
	}
	publish, subscribe := r.permissions(InboxOf(publicKey))
	fmt.Fprintf(&entry, "{\n  # guardexec %s\n  nkey: %s\n  permissions: {\n", r, publicKey)
	side("publish", publish)
	side("subscribe", subscribe)
	entry.WriteString("  }\n}\n")
	return entry.String()
}

// login picks the role's own login on an existing NATS, else the shared one.
func (r Role) login(settings config.NATS) config.Login {
	own := map[Role]config.Login{
		Requester: settings.Requester, Approver: settings.Approver, Broker: settings.Broker, Node: settings.Node, Auditor: settings.Auditor,
	}[r]
	if r == Requester && own == (config.Login{}) {
		own = settings.Node
	}
	shared := settings.Shared()
	if own.Creds != "" || own.NKey != "" {
		return own
	}
	if own.InboxPrefix != "" {
		shared.InboxPrefix = own.InboxPrefix
	}
	return shared
}

// Configured reports whether this machine is meant to act in the role: it is
// unless other roles have logins of their own and this one is left without.
func (r Role) Configured(settings config.NATS) bool {
	has := func(role Role) bool {
		login := role.login(settings)
		return login.Creds != "" || login.NKey != ""
	}
	return has(r) || !has(Requester) && !has(Approver) && !has(Broker) && !has(Auditor)
}
