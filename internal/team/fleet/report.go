// Package fleet lists a team's machines. Each one's service reports itself, brokers
// keep the last report, and a reader puts its own names to the keys that signed them.
//
// A report is a machine's own word. It informs people, and no verdict rests on it.
//
// Brokers keep the reports, up to 2 KiB each, in a bucket of 32 MiB. Machines that
// are on no list get half of it at most.
package fleet

import (
	"crypto/ed25519"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"runtime"

	"github.com/guardexec/guardexec/internal/agent/hosts"
	"github.com/guardexec/guardexec/internal/approval/identity"
	"github.com/guardexec/guardexec/internal/approval/sshkey"
	"github.com/guardexec/guardexec/internal/auditlog"
	"github.com/guardexec/guardexec/internal/buildinfo"
	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/rules"
	"github.com/guardexec/guardexec/internal/rules/bundle"
	"github.com/guardexec/guardexec/internal/rules/layers"
)

const (
	formatVersion = 1

	// Only brokers may use JetStream, so they answer these for everyone else.
	reportSubject = "guardexec.fleet.report"
	listSubject   = "guardexec.fleet.list"

	maxReportBytes  = 2 << 10
	maxProblemRunes = 200
)

// Report is what a machine says of itself.
type Report struct {
	Host     string `json:"host"`
	User     string `json:"user"`
	Platform string `json:"platform"`
	Version  string `json:"version"`
	// Policy is the digest of the policy outside any project, and Bundle the revision of the bundle in it.
	Policy string `json:"policy"`
	Bundle uint64 `json:"bundle,omitempty"`
	// Agents lists the agents whose hook is installed for the user or the system.
	Agents []string `json:"agents"`
	// Unshipped counts the audit records that the team's stream is not known to hold.
	Unshipped uint64 `json:"unshipped"`
	// Problem says why the policy or the log cannot be read.
	Problem string `json:"problem,omitempty"`
}

// observe makes this machine's report.
func observe(cfg *config.Config) Report {
	report := Report{
		User: identity.Account(), Platform: runtime.GOOS + "/" + runtime.GOARCH, Version: buildinfo.Version(), Agents: guardedAgents(cfg),
	}
	report.Host, _ = os.Hostname() // the key says which machine it is
	var policyErr, logErr error
	report.Policy, policyErr = policyDigest(cfg)
	if cfg.Policy.Bundled() {
		if inForce, err := bundle.InForce(cfg); err == nil {
			report.Bundle = inForce.Revision
		}
	}
	report.Unshipped, logErr = auditlog.Unshipped(cfg)
	if err := errors.Join(policyErr, logErr); err != nil {
		report.Problem = fmt.Sprintf("%.*s", maxProblemRunes, err)
	}
	return report
}

func policyDigest(cfg *config.Config) (string, error) {
	inForce, err := layers.InForce(cfg, "")
	if err != nil {
		return "", err
	}
	source, err := rules.Read(inForce)
	if err != nil {
		return "", err
	}
	return source.Digest(), nil
}

// guardedAgents looks where each agent keeps its settings by default, since a service has no shell's variables.
func guardedAgents(cfg *config.Config) []string {
	names := []string{}
	for _, host := range hosts.All() {
		guards := func(scope hosts.Scope) bool {
			return hosts.Site{Host: host, Scope: scope, Machine: hosts.Machine{Home: cfg.Dirs.Home}}.Guards()
		}
		if guards(hosts.User) || guards(hosts.System) {
			names = append(names, host.Name)
		}
	}
	return names
}

// signed is a report on its way to a broker. Only brokers can listen for it, and they do
// not pass the signature on, so no other member can send it again.
type signed struct {
	Key string `json:"key"`
	// Report is JSON text.
	Report    string `json:"report"`
	Signature []byte `json:"signature"`
}

func (s signed) message() []byte { return []byte("guardexec-fleet-v1\n" + s.Report) }

func sign(report Report, key ed25519.PrivateKey) signed {
	text, _ := json.Marshal(report) // it holds only strings and numbers
	s := signed{Key: sshkey.Of(key), Report: string(text)}
	s.Signature = ed25519.Sign(key, s.message())
	return s
}

func (s signed) open() (report Report, err error) {
	// A key in another spelling would be another machine, and one that no list revokes.
	if canonical, _ := sshkey.Canonical(s.Key); canonical != s.Key || !sshkey.Verify(s.Key, s.message(), s.Signature) {
		return report, errors.New("its signature is not valid")
	}
	return report, json.Unmarshal([]byte(s.Report), &report)
}
