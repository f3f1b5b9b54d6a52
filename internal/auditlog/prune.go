package auditlog

// Brokers prune the record stream themselves. They first note where each log is
// cut, which is how verification tells retention from a loss.

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/guardexec/guardexec/audit"
)

const (
	// embeddedMaxAge is for the records in the embedded server's stream that only
	// repeat a log on the same disk.
	embeddedMaxAge = 30 * 24 * time.Hour
	// partsPatience is how long after a part its record may still be completed.
	partsPatience = 10 * time.Minute
	cutVersion    = 1
)

// Cut is the stored note of where retention has cut a log.
type Cut struct {
	Version int `json:"v"`
	audit.Pruned
	// Stream and At name the last message that it accounts for.
	Stream time.Time `json:"stream"`
	At     uint64    `json:"at"`
}

// removal is a message that retention no longer keeps.
type removal struct {
	number uint64
	record audit.Checkpoint
}

// retention says what a stream is to lose.
type retention struct {
	// before is zero if age removes nothing.
	before time.Time
	// spares reports whether a message is kept whatever its age.
	spares func(subject string, record audit.Checkpoint) bool
	excess int64
}

// retentionOf lets a stream pass each limit a little, so that it is pruned seldom.
func (g gatherer) retentionOf(info *jetstream.StreamInfo) retention {
	settings := g.settings.Audit
	r := retention{spares: func(string, audit.Checkpoint) bool { return false }}
	age := time.Duration(settings.StreamMaxAge)
	ownOnly := age == 0 && !g.settings.NATS.External()
	if ownOnly {
		age = min(embeddedMaxAge, cmp.Or(time.Duration(settings.MaxAge), embeddedMaxAge))
	}
	if age > 0 && info.State.Msgs > 0 && time.Since(info.State.FirstTime) > age+min(age/20, time.Hour) {
		if r.before = time.Now().Add(-age); ownOnly {
			r.spares = g.fromElsewhere()
		}
	}
	limit := int64(settings.StreamMaxSize)
	if info.Config.MaxBytes > 0 {
		limit = min(limit, info.Config.MaxBytes/5*4)
	}
	if size := int64(info.State.Bytes); limit > 0 && size > limit {
		r.excess = size - limit/10*9
	}
	return r
}

// fromElsewhere tells the records of other machines, which may have no other copy.
func (g gatherer) fromElsewhere() func(string, audit.Checkpoint) bool {
	log := Log(g.settings)
	oldest, _ := log.At(1) // a log that cannot be read owns nothing
	newest, _ := log.Head()
	host, _ := os.Hostname()
	return func(subject string, record audit.Checkpoint) bool {
		ownLog := record.Log != "" && (record.Log == oldest.Log || record.Log == newest.Log)
		return !ownLog && hostOf(subject) != sender(g.settings, host)
	}
}

// prune removes some of what retention no longer keeps, and reports whether it did.
func (g gatherer) prune(ctx context.Context, stream jetstream.Stream) (pruned bool, err error) {
	removals, err := g.retentionOf(stream.CachedInfo()).removals(ctx, stream)
	if err != nil || len(removals) == 0 {
		return false, err
	}
	checkpoints, err := g.js.Stream(ctx, checkpointStream)
	if err != nil {
		return false, err
	}
	byLog := map[string][]removal{}
	for _, removed := range removals {
		byLog[removed.record.Log] = append(byLog[removed.record.Log], removed)
	}
	delete(byLog, "")
	for log, removed := range byLog {
		if err := g.noteCut(ctx, checkpoints, stream.CachedInfo().Created, removed); err != nil {
			return false, fmt.Errorf("noting where log %s is pruned: %w", log, err)
		}
	}
	return true, stream.Purge(ctx, jetstream.WithPurgeSequence(removals[len(removals)-1].number+1))
}

// removals returns the stream's first messages that may go. They never end
// between the parts of a record.
func (r retention) removals(ctx context.Context, stream jetstream.Stream) (removals []removal, err error) {
	if r.before.IsZero() && r.excess <= 0 {
		return nil, nil
	}
	ctx, cancel := context.WithTimeout(ctx, 5*scanTime)
	defer cancel()
	whole, begun := 0, map[string]time.Time{}
	_, _, err = scan(ctx, stream, span{subjects: []string{hostSubjects("")}, headersOnly: true}, func(found jetstream.Msg, metadata *jetstream.MsgMetadata) bool {
		id, partOf := found.Headers().Get(jetstream.MsgIDHeader), found.Headers().Get(partHeader)
		record, _ := parseMessageID(cmp.Or(partOf, id))
		expired := metadata.Timestamp.Before(r.before) && !r.spares(found.Subject(), record)
		// For size it goes on to the end of a record, or one large record could hold it up.
		if !expired && r.excess <= 0 && (len(begun) == 0 || !r.before.IsZero()) {
			return false
		}
		const overhead = 60
		size, _ := strconv.Atoi(found.Headers().Get(nats.MsgSize)) // the server sets it
		r.excess -= int64(size + len(found.Subject()) + len(id) + overhead)
		delete(begun, id)
		if partOf != "" {
			begun[partOf], record = metadata.Timestamp, audit.Checkpoint{}
		}
		maps.DeleteFunc(begun, func(_ string, at time.Time) bool { return metadata.Timestamp.Sub(at) > partsPatience })
		if removals = append(removals, removal{metadata.Sequence.Stream, record}); len(begun) == 0 {
			whole = len(removals)
		}
		return true
	})
	return removals[:whole], err
}

// noteCut moves a log's cut past some of its records. Other brokers may be doing the same.
func (g gatherer) noteCut(ctx context.Context, checkpoints jetstream.Stream, created time.Time, removals []removal) error {
	subject := prunedSubject + removals[0].record.Log
	var cut Cut
	var revision uint64
	if last, err := checkpoints.GetLastMsgForSubject(ctx, subject); err == nil {
		if revision = last.Sequence; json.Unmarshal(last.Data, &cut) == nil && cut.Version > cutVersion {
			return fmt.Errorf("its note has format %d and this build knows %d: upgrade guardexec", cut.Version, cutVersion)
		}
	} else if !errors.Is(err, jetstream.ErrMsgNotFound) {
		return err
	}
	if !cut.Stream.Equal(created) {
		cut.At = 0
	}
	for _, removed := range removals {
		switch {
		case removed.number <= cut.At:
			continue
		case removed.record.Seq > cut.Seq:
			cut.Checkpoint = removed.record
		case removed.record != cut.Checkpoint:
			cut.Branched = true
		}
		cut.At = removed.number
	}
	cut.Version, cut.Stream = cutVersion, created
	data, err := json.Marshal(cut)
	if err == nil {
		_, err = store(ctx, g.js, &nats.Msg{Subject: subject, Data: data}, jetstream.WithExpectLastSequencePerSubject(revision))
	}
	return err
}
