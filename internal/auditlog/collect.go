package auditlog

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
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

// CollectOwn is Collect for this machine's log alone.
func CollectOwn(settings *config.Config) ([]Held, error) {
	log := Log(settings)
	head, err := log.Head()
	if err != nil || head.Seq == 0 {
		return nil, err
	}
	// A log whose tail was cut must not be signed as if it were whole.
	if reached := log.Reached(); reached.Seq > head.Seq {
		head = reached
	}
	signed, err := log.Sign(head)
	if err != nil {
		return nil, err
	}
	key, err := log.PublicKey()
	host, _ := os.Hostname()
	return []Held{{Host: sender(settings, host), Note: string(signed), Key: key}}, err
}

// VerifyFleet examines the fleet's records, and holds them to the latest
// checkpoints too, which it adds to the options. It reads every host's records,
// since a log may have been shipped under several names.
func VerifyFleet(ctx context.Context, settings *config.Config, options *audit.VerifyOptions) (audit.Report, error) {
	// What an operator's own limits removed has left no note, and a checkpoint may name it.
	if options.Partial {
		return audit.Examine(Fleet(ctx, settings, FleetOptions{}), *options)
	}
	const tries = 3
	given := *options
	collected, err := Collect(ctx, settings)
	for try := 1; err == nil; try++ {
		*options = given
		if err = Expect(options, collected, nil); err != nil {
			break
		}
		report, readErr := audit.Examine(Fleet(ctx, settings, FleetOptions{}), *options)
		if readErr != nil || len(report.Faults) == 0 || try == tries {
			return report, readErr
		}
		// Retention may have removed records since the checkpoints were collected.
		before := prunedThrough(collected)
		if collected, err = Collect(ctx, settings); err == nil && prunedThrough(collected) == before {
			return report, nil
		}
	}
	return audit.Report{}, err
}

// prunedThrough grows whenever a log is cut.
func prunedThrough(collected []Held) (sum uint64) {
	for _, held := range collected {
		if held.Cut != nil {
			sum += held.Cut.At
		}
	}
	return sum
}
