package audit

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
)

// VerifyOptions say what Verify checks besides the chain.
type VerifyOptions struct {
	// Checkpoints must each name a record that is in the history.
	Checkpoints []Checkpoint
	// Reached names records that the log is known to have had. Unlike a
	// checkpoint, one may since have gone to retention.
	Reached []Checkpoint
	// CheckVotes, if set, is given each record that holds votes, an approval or a grant.
	CheckVotes func(*Record) error
	// Several accepts records of several logs, as a fleet's history has.
	Several bool
	// Partial accepts a log that begins later than its first record.
	Partial bool
}

// Chain describes one log that Verify found to be sound.
type Chain struct {
	Log  string `json:"log"`
	Host string `json:"host"`
	// First and Last are the sequence numbers present, and Hash is Last's.
	First uint64 `json:"first"`
	Last  uint64 `json:"last"`
	Hash  string `json:"hash"`
	// Votes counts the votes that were checked.
	Votes int `json:"votes"`
	// Recovered counts the torn lines that the log says it replaced.
	Recovered int `json:"recovered"`

	firstPlace, lastPlace string
	pruned                uint64
}

// Verify checks that lines are whole chains, in bounded memory. The first
// record that is not as it was written is returned as a *BadRecord.
func Verify(lines Lines, options VerifyOptions) ([]*Chain, error) {
	v := verifier{VerifyOptions: options, byLog: map[string]*Chain{}}
	for line, err := range lines {
		if err == nil {
			err = v.next(line)
		}
		if err != nil {
			return nil, err
		}
	}
	if err := v.finish(); err != nil {
		return nil, err
	}
	return v.chains, nil
}

type verifier struct {
	VerifyOptions
	chains []*Chain
	byLog  map[string]*Chain
}

func (v *verifier) next(line Line) error {
	link, err := readLink(line.Data)
	sealed := isSealed(line.Data)
	if errors.Is(err, errNewer) && sealed {
		return fmt.Errorf("the record at %s: %w", line.place(), err)
	}
	chain := v.byLog[link.Log]
	if chain == nil && len(v.chains) == 1 && (!v.Several || !sealed) {
		chain = v.chains[0]
	}
	bad := &BadRecord{Place: line.place()}
	switch {
	case chain != nil:
		bad.Seq = chain.Last + 1
	case sealed && v.Partial:
		bad.Seq = link.Seq
	case len(v.chains) == 0 || sealed:
		bad.Seq = 1
	}

	switch {
	case err != nil || !sealed && line.Torn:
		bad.Problem = unreadable(line)
	case !sealed:
		bad.Problem = "it was altered: its content does not match its hash"
	default:
		bad.Problem = v.accept(chain, link, line)
	}
	if bad.Problem != "" {
		return bad
	}
	return nil
}

// accept adds a sealed line to its chain, which is nil before the first, or
// returns what is wrong with it.
func (v *verifier) accept(chain *Chain, link Link, line Line) (problem string) {
	// Decoding costs more than all the rest, and few records need it.
	var record Record
	if chain == nil || needsDecoding(line.Data) {
		if json.Unmarshal(line.Data, &record) != nil {
			return unreadable(line)
		}
	}
	if chain == nil {
		if link.Seq > 1 && record.Event != LogRotated && !v.Partial {
			return fmt.Sprintf("it is missing or out of order: the log begins with record %d", link.Seq)
		}
		chain = v.begin(link, record.Host, line)
	}
	_, hash, _ := splitSeal(line.Data)
	switch {
	case link.Log != chain.Log:
		return fmt.Sprintf("it belongs to log %s, not to %s", link.Log, chain.Log)
	case link.Seq <= chain.Last:
		return fmt.Sprintf("record %d is here, repeated or out of order", link.Seq)
	case link.Seq > chain.Last+1:
		return fmt.Sprintf("it is missing or out of order: record %d is here", link.Seq)
	case link.Prev != chain.Hash:
		return "it does not follow from the record before: one of the two was rewritten"
	case v.contradicts(link.Log, link.Seq, hash) || link.Seq == chain.First && v.contradicts(link.Log, link.Seq-1, link.Prev):
		return "it does not match the checkpoint: the log was rewritten here or earlier"
	}
	chain.Last, chain.Hash, chain.lastPlace = link.Seq, hash, line.Source
	return v.inspect(chain, &record)
}

func needsDecoding(line []byte) bool {
	return bytes.Contains(line, []byte(`"event":"log.`)) || bytes.Contains(line, []byte(`"event":"approval.resolved"`)) ||
		bytes.Contains(line, []byte(`"event":"grant.created"`)) || bytes.Contains(line, []byte(`"votes":`))
}

func (v *verifier) begin(link Link, host string, line Line) *Chain {
	chain := &Chain{Log: link.Log, Host: host, First: link.Seq, Last: link.Seq - 1, Hash: link.Prev, firstPlace: line.place()}
	if link.Seq == 1 {
		chain.Hash = noHash
	}
	v.chains, v.byLog[link.Log] = append(v.chains, chain), chain
	return chain
}

func (v *verifier) contradicts(log string, seq uint64, hash string) bool {
	differs := func(c Checkpoint) bool { return c.Seq == seq && c.Log == log && c.Hash != hash }
	return slices.ContainsFunc(v.Checkpoints, differs) || slices.ContainsFunc(v.Reached, differs)
}

func (v *verifier) inspect(chain *Chain, record *Record) (problem string) {
	switch record.Event {
	case LogPruned:
		chain.pruned = max(chain.pruned, record.Through)
	case LogRecovered:
		chain.Recovered++
	}
	if v.CheckVotes != nil && (len(record.Votes) > 0 || record.Event == ApprovalResolved || record.Event == GrantCreated) {
		if err := v.CheckVotes(record); err != nil {
			return err.Error()
		}
		chain.Votes += len(record.Votes)
	}
	return ""
}

// finish checks what only the end of the history can settle.
func (v *verifier) finish() error {
	for _, chain := range v.chains {
		if chain.First-1 > chain.pruned && !v.Partial {
			problem := fmt.Sprintf("it is missing: the log begins with record %d, and retention did not remove those before", chain.First)
			return &BadRecord{Place: chain.firstPlace, Seq: chain.pruned + 1, Problem: problem}
		}
	}
	for _, checkpoint := range v.Checkpoints {
		switch chain := v.byLog[checkpoint.Log]; {
		case chain == nil:
			problem := fmt.Sprintf("it is missing: the checkpoint is of log %s, which was deleted or rewritten, or is not this one", checkpoint.Log)
			return &BadRecord{Place: "the start", Seq: 1, Problem: problem}
		case checkpoint.Seq > chain.Last:
			problem := fmt.Sprintf("it is missing: the tail was cut, since the checkpoint has %d records", checkpoint.Seq)
			return &BadRecord{Place: "the end of " + chain.lastPlace, Seq: chain.Last + 1, Problem: problem}
		case checkpoint.Seq < chain.First-1:
			problem := fmt.Sprintf("it is gone, so its checkpoint proves nothing: the log begins with record %d; use a later checkpoint", chain.First)
			return &BadRecord{Place: chain.firstPlace, Seq: checkpoint.Seq, Problem: problem}
		}
	}
	for _, reached := range v.Reached {
		switch chain := v.byLog[reached.Log]; {
		case reached.Seq == 0:
		case chain == nil:
			problem := fmt.Sprintf("it is missing: log %s had %d records, and was deleted or replaced", reached.Log, reached.Seq)
			return &BadRecord{Place: "the start", Seq: 1, Problem: problem}
		case reached.Seq > chain.Last:
			problem := fmt.Sprintf("it is missing: the tail was cut or the newest file deleted, since the log had %d records", reached.Seq)
			return &BadRecord{Place: "the end of " + chain.lastPlace, Seq: chain.Last + 1, Problem: problem}
		}
	}
	return nil
}
