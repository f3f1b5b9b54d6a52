package auditlog

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/guardexec/guardexec/audit"
	"github.com/guardexec/guardexec/internal/config"
)

// Held is what the checkpoints' stream holds of one log: the latest checkpoint
// that a machine signed, or where retention has cut the log.
type Held struct {
	Host string `json:"host,omitempty"`
	// Note is the signed checkpoint, and Key the public key that came with it.
	Note string `json:"note,omitempty"`
	Key  string `json:"key,omitempty"`
	Cut  *Cut   `json:"pruned,omitempty"`
}

func heldIn(message *jetstream.RawStreamMsg) Held {
	if cut := new(Cut); strings.HasPrefix(message.Subject, prunedSubject) && json.Unmarshal(message.Data, cut) == nil {
		return Held{Cut: cut}
	}
	// No sound note or key is this long, and an unsound one must not fill a page.
	clip := func(text string) string { return text[:min(len(text), 512)] }
	return Held{Host: hostOf(message.Subject), Note: clip(string(message.Data)), Key: clip(message.Header.Get(keyHeader))}
}

// Collect returns the latest checkpoint of each log in the fleet, and where retention has cut each.
func Collect(ctx context.Context, settings *config.Config) (collected []Held, err error) {
	conn, err := connect(ctx, settings, Reader(settings))
	for from := (query{Checkpoints: true}); err == nil; {
		var found page
		if found, err = call[page](ctx, conn, readSubject, from); err == nil && found.Created.IsZero() {
			err = errOldBroker
		}
		if collected, from.Subject = append(collected, found.Checkpoints...), found.Subject; !found.More {
			break
		}
	}
	if conn.Close(); err != nil {
		return nil, fmt.Errorf("collecting the fleet's checkpoints: %w", err)
	}
	return collected, nil
}

// Expect makes verification hold a history to collected checkpoints. Each must
// be signed by one of keys, or if there are none, by the key that came with it.
// One that is not is a fault in the report.
func Expect(options *audit.VerifyOptions, collected []Held, keys []string) error {
	if options.Hosts == nil {
		options.Hosts = map[string]string{}
	}
	for _, held := range collected {
		if held.Cut != nil {
			if held.Cut.Version > cutVersion {
				return fmt.Errorf("a note of pruning has format %d and this build knows %d: upgrade guardexec", held.Cut.Version, cutVersion)
			}
			options.Pruned = append(options.Pruned, held.Cut.Pruned)
			continue
		}
		trusted := keys
		if len(keys) == 0 {
			trusted = []string{held.Key}
		}
		checkpoint, err := audit.OpenCheckpoint([]byte(held.Note), trusted...)
		if err != nil {
			options.Faults = append(options.Faults, &audit.BadRecord{Place: "the machine's latest checkpoint", Host: held.Host, Problem: err.Error()})
			continue
		}
		options.Checkpoints, options.Hosts[checkpoint.Log] = append(options.Checkpoints, checkpoint), held.Host
	}
	return nil
}
