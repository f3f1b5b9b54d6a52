package fleet

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/guardexec/guardexec/internal/approval/sshkey"
	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/service"
)

// State says how a machine stands.
type State string

// The states. A service leaves when it is idle, so Quiet is no fault.
const (
	Active     State = "active"
	Quiet      State = "quiet"
	Unreported State = "unreported"
	Removed    State = "removed"
)

// activeFor allows for one lost heartbeat.
const activeFor = 2*heartbeat + 2*longestPause

// Machine is an element of fleet --json. Its text is not escaped.
type Machine struct {
	// Name is the one that the reader's lists give its key. If Listed is false, it is the host that it claims to be.
	Name   string `json:"name"`
	Listed bool   `json:"listed"`
	Person string `json:"person"`
	State  State  `json:"state"`
	// Fingerprint is that of its key.
	Fingerprint string `json:"fingerprint"`
	// LastSeen is nil if there is no report.
	LastSeen *time.Time `json:"lastSeen"`
	Report
}

var errNoReader = errors.New("only an approver's, an auditor's or a broker's NATS login may list the fleet")

// List returns the machines that have reported or are listed, by name.
func List(ctx context.Context, cfg *config.Config) ([]Machine, error) {
	sightings, err := read(ctx, cfg)
	if err != nil {
		return nil, err
	}
	machines := listed(cfg)
	// This machine need not wait for its service, or have a key yet if it is on its own.
	own := ownKey(cfg)
	_, reported := sightings[own]
	if _, known := machines[own]; known || reported || !cfg.NATS.External() {
		report := observe(cfg)
		sightings[own] = sighting{Key: own, Seen: time.Now().UTC(), Report: report}
		if !known && !cfg.NATS.External() {
			machines[own] = Machine{Name: report.Host, Listed: true}
		}
	}
	return combine(machines, sightings, cfg.Approvals.RevokedKeys), nil
}

func read(ctx context.Context, cfg *config.Config) (map[string]sighting, error) {
	sightings := map[string]sighting{}
	if !cfg.NATS.External() && !service.HasRun(cfg) {
		return sightings, nil
	}
	role, may := service.FirstConfigured(cfg.NATS, service.Approver, service.Auditor, service.Broker)
	if !may {
		return nil, errNoReader
	}
	conn, err := service.Connect(ctx, cfg, role)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	if cfg.NATS.External() && service.IsBroker(cfg) {
		_, _ = service.Start(ctx, cfg) // it may be the only broker; if none answers, the call says so
	}
	for after := uint64(0); ; {
		found, err := call[page](ctx, conn, listSubject, query{after})
		if err != nil {
			return nil, err
		}
		for _, one := range found.Sightings {
			sightings[one.Key] = one
		}
		if found.Next == 0 {
			return sightings, nil
		} else if found.Next <= after {
			return nil, errors.New("the broker's list does not advance")
		}
		after = found.Next
	}
}

func combine(machines map[string]Machine, sightings map[string]sighting, revoked []string) []Machine {
	taken := map[string]bool{}
	for _, machine := range machines {
		taken[strings.ToLower(machine.Name)] = true
	}
	for key, seen := range sightings {
		machine, known := machines[key]
		if !known {
			// Not even a reader that looks at names alone may take it for a listed machine.
			if machine.Name = seen.Report.Host; machine.Name == "" || taken[strings.ToLower(machine.Name)] {
				machine.Name = strings.TrimSpace(machine.Name + " (unlisted)")
			}
		}
		machine.Report, machine.LastSeen = seen.Report, &seen.Seen
		machines[key] = machine
	}
	for key, machine := range machines {
		switch {
		case machine.State == Removed || slices.Contains(revoked, key):
			machine.State = Removed
		case machine.LastSeen == nil:
			machine.State = Unreported
		case time.Since(*machine.LastSeen) < activeFor:
			machine.State = Active
		default:
			machine.State = Quiet
		}
		if machine.Agents = append([]string{}, machine.Agents...); key != "" {
			machine.Fingerprint = sshkey.Fingerprint(key)
		}
		machines[key] = machine
	}
	return slices.SortedFunc(maps.Values(machines), func(a, b Machine) int {
		return cmp.Or(strings.Compare(strings.ToLower(a.Name), strings.ToLower(b.Name)), strings.Compare(a.Fingerprint, b.Fingerprint))
	})
}

// ShortPolicy is enough of the policy's digest to tell it from others. It is not escaped.
func (r Report) ShortPolicy() string {
	const digits = 12
	digest := []rune(strings.TrimPrefix(r.Policy, "sha256:"))
	return string(digest[:min(len(digest), digits)])
}
