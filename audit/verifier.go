package audit

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
)

type verifier struct {
	VerifyOptions
	chains []*Chain
	logs   map[string]*history
	// tips finds a chain by the hash of its last record.
	tips             map[string]*Chain
	cuts             map[string]Pruned
	claims           claims
	faults, accepted []*BadRecord
	// counted is how many of the faults are known to concern Host.
	counted int
}

func newVerifier(options VerifyOptions) *verifier {
	v := &verifier{VerifyOptions: options, logs: map[string]*history{}, tips: map[string]*Chain{}, cuts: map[string]Pruned{}}
	for _, cut := range options.Pruned {
		if cut.Seq > v.cuts[cut.Log].Seq {
			v.cuts[cut.Log] = cut
		}
	}
	v.claims = newClaims(options)
	for _, bad := range options.Faults {
		v.fault(bad, []byte(bad.Host))
	}
	return v
}

// sighting is a line that is being verified.
type sighting struct {
	Line
	// Record has more than its Link and Hash only where that is needed, since
	// decoding costs more than all the rest.
	Record
}

func (v *verifier) next(line Line) error {
	link, err := readLink(line.Data)
	sealed := isSealed(line.Data)
	if errors.Is(err, errNewer) && sealed {
		return fmt.Errorf("the record at %s: %w", line.place(), err)
	}
	seen := &sighting{Line: line, Record: Record{Link: link}}
	_, seen.Hash, _ = splitSeal(line.Data)
	chain := v.tips[link.Prev]
	if chain != nil && (chain.Log != link.Log || chain.Last+1 != link.Seq || !v.Several && chain != v.chains[len(v.chains)-1]) {
		chain = nil
	}
	switch {
	case err != nil || !sealed && line.Torn:
		v.damage(seen, unreadable(line))
	case !sealed:
		v.damage(seen, "it was altered: its content does not match its hash")
	case (chain == nil || needsDecoding(line.Data, chain.Host)) && json.Unmarshal(line.Data, &seen.Record) != nil:
		v.damage(seen, unreadable(line))
	default:
		if chain == nil {
			chain = v.open(seen)
		}
		if chain != nil {
			v.extend(chain, seen)
		}
	}
	return nil
}

func needsDecoding(line []byte, host string) bool {
	_, rest, _ := bytes.Cut(line, []byte(`"host":"`))
	named, _, _ := bytes.Cut(rest, []byte(`"`))
	return string(named) != host || bytes.Contains(line, []byte(`"event":"log.`)) || bytes.Contains(line, []byte(`"event":"approval.resolved"`)) ||
		bytes.Contains(line, []byte(`"event":"grant.created"`)) || bytes.Contains(line, []byte(`"votes":`))
}

func (v *verifier) damage(seen *sighting, problem string) {
	if log := v.logs[seen.Log]; log != nil {
		log.damaged = seen.Seq
	}
	v.refuse(seen, seen.Seq, problem)
}

// open returns a new chain for a record that extends none, or nil if it is to be left out.
func (v *verifier) open(seen *sighting) *Chain {
	log, parent := v.logs[seen.Log], v.logs[seen.Continues].holder(seen.Seq-1, seen.Prev)
	cut, covered := v.cut(seen.Log, seen.Seq-1)
	switch {
	case log == nil && seen.Event == LogForked && parent != nil && (v.Several || parent == v.chains[len(v.chains)-1]):
		parent.forkedAt = max(parent.forkedAt, seen.Seq-1)
		return v.begin(seen, parent.log.pruned)
	case log == nil && (v.Several || len(v.chains) == 0):
		return v.openLog(seen)
	case log == nil || !v.Several && log.latest != v.chains[len(v.chains)-1]:
		v.refuse(seen, seen.Seq, fmt.Sprintf("it belongs to log %s, not to %s", seen.Log, v.chains[len(v.chains)-1].Log))
		return nil
	case log.holder(seen.Seq, seen.Hash) != nil || !v.Several && seen.Seq <= log.last:
		v.refuse(seen, seen.Seq, fmt.Sprintf("record %d is here, repeated or out of order", seen.Seq))
		return nil
	}
	shared := log.holder(seen.Seq-1, seen.Prev) != nil
	branches := v.Several && (shared || covered || v.Partial && seen.Seq <= log.chains[0].First)
	switch {
	case branches, v.Several && log.damaged > 0 && seen.Seq == log.damaged+1:
	case seen.Seq > log.last+1:
		v.refuse(seen, log.last+1, fmt.Sprintf("it is missing or out of order: record %d is here", seen.Seq))
	default:
		v.refuse(seen, seen.Seq, "it does not follow from the record before: one of the two was rewritten")
	}
	chain := v.begin(seen, log.pruned)
	chain.Branch, chain.resumed, chain.Pruned = branches, !branches, branches && !shared && cut.Seq > 0
	return chain
}

// openLog begins the first chain of a log.
func (v *verifier) openLog(seen *sighting) *Chain {
	before := seen.Log
	if seen.Event == LogForked {
		before = seen.Continues
	}
	cut, covered := v.cut(before, seen.Seq-1)
	var problem string
	switch {
	case seen.Seq == 1 && seen.Prev != noHash:
		problem = "it does not follow from the record before: one of the two was rewritten"
	case covered && !cut.Branched && seen.Event != LogForked && seen.Seq-1 == cut.Seq && seen.Prev != cut.Hash:
		// A branch that is declared later may begin so too.
		chain := v.begin(seen, new(uint64))
		chain.Branch, chain.Pruned, chain.unexplained = true, true, true
		return chain
	case seen.Seq > 1 && !covered && !v.Partial && seen.Event != LogRotated:
		problem = fmt.Sprintf("it is missing or out of order: the log begins with record %d", seen.Seq)
	}
	expected := min(cut.Seq+1, seen.Seq)
	if !v.Several && problem != "" {
		v.refuse(seen, expected, problem)
		return nil
	}
	chain := v.begin(seen, new(uint64))
	chain.Pruned, chain.unexplained = covered, seen.Seq > 1 && !covered && !v.Partial && problem == ""
	if problem != "" {
		v.refuse(seen, expected, problem)
	}
	return chain
}

// cut returns where a stream's retention has cut a log, and whether that covers a record.
func (v *verifier) cut(log string, seq uint64) (cut Pruned, covers bool) {
	cut = v.cuts[log]
	return cut, seq > 0 && seq <= cut.Seq
}

func (v *verifier) begin(seen *sighting, pruned *uint64) *Chain {
	log := v.logs[seen.Log]
	if log == nil {
		log = &history{pruned: pruned}
		v.logs[seen.Log] = log
	}
	chain := &Chain{Log: seen.Log, Host: seen.Host, First: seen.Seq, log: log, firstPlace: seen.place(), firstHash: seen.Hash}
	before := seen.Log
	if seen.Event == LogForked {
		chain.Continues, before = seen.Continues, seen.Continues
	}
	v.claims.meet(Checkpoint{Log: before, Seq: seen.Seq - 1, Hash: seen.Prev}, seen.Line)
	v.chains, log.chains, log.latest = append(v.chains, chain), append(log.chains, chain), chain
	return chain
}

func (v *verifier) extend(chain *Chain, seen *sighting) {
	if v.Several {
		chain.sums = append(chain.sums, sumOf(seen.Hash))
	}
	if seen.Host != "" && seen.Host != chain.Host {
		chain.rename(seen.Host)
	}
	if from := seen.Sender; from != "" && from != SubjectToken(chain.Host) && !slices.Contains(chain.Senders, from) && len(chain.Senders) < maxElements {
		chain.Senders = append(chain.Senders, from)
	}
	var problem string
	switch {
	case seen.Event == LogPruned:
		*chain.log.pruned = max(*chain.log.pruned, seen.Through)
	case seen.Event == LogRecovered:
		chain.Recovered++
	case seen.Event == LogForked && seen.Failure != "":
		problem = "the machine reports here that " + seen.Reason
	}
	if v.CheckVotes != nil && (len(seen.Votes) > 0 || seen.Event == ApprovalResolved || seen.Event == GrantCreated) {
		if err := v.CheckVotes(&seen.Record); err != nil {
			problem = err.Error()
		}
		chain.Votes += len(seen.Votes)
	}
	delete(v.tips, chain.Hash)
	chain.Last, chain.Hash, chain.lastPlace = seen.Seq, seen.Hash, seen.Source
	v.tips[chain.Hash], chain.log.latest, chain.log.last = chain, chain, max(chain.log.last, seen.Seq)
	v.claims.meet(Checkpoint{Log: seen.Log, Seq: seen.Seq, Hash: seen.Hash}, seen.Line)
	if problem != "" {
		v.fault(&BadRecord{Place: seen.place(), Seq: seen.Seq, Problem: problem, Log: seen.Log}, seen.Data)
	}
}

// refuse reports a line that stands where the record seq should.
func (v *verifier) refuse(seen *sighting, seq uint64, problem string) {
	// A single log says itself what belongs here, whatever the line claims.
	if !v.Several && len(v.chains) > 0 {
		seq = v.chains[len(v.chains)-1].Last + 1
	} else if !v.Several && !v.Partial {
		seq = 1
	}
	bad := &BadRecord{Place: seen.place(), Seq: seq, Problem: problem, Log: seen.Log, Host: seen.Sender}
	v.fault(bad, seen.Data)
}

// finish checks what only the end of the history can settle.
func (v *verifier) finish() {
	for _, chain := range v.chains {
		bad := &BadRecord{Place: chain.firstPlace, Seq: chain.First, Log: chain.Log}
		switch pruned := *chain.log.pruned; {
		case chain.unexplained && chain.Branch:
			if chain.forkedAt != chain.Last {
				bad.Problem = "it does not follow from the last record that retention removed: the log was rewritten"
			}
		case chain.unexplained && chain.First-1 > pruned:
			bad.Seq = max(pruned, v.cuts[chain.Log].Seq) + 1
			bad.Problem = fmt.Sprintf("it is missing: the log begins with record %d, and retention did not remove those before", chain.First)
		case chain.unexplained:
			chain.Pruned = true
		}
		if bad.Problem != "" {
			v.fault(bad, []byte(chain.firstHash))
		}
		if chain != chain.log.chains[0] {
			continue
		}
		for _, branch := range chain.log.undeclared() {
			const problem = "another record has this number, and no log.forked says why: the log was rewritten, or a restored machine has yet to ship the rest"
			v.fault(&BadRecord{Place: branch.firstPlace, Seq: branch.First, Problem: problem, Log: chain.Log}, []byte(branch.firstHash))
		}
	}
	for _, claim := range v.claims.all {
		if bad := v.judge(claim); bad != nil {
			v.fault(bad, nil)
		}
	}
}
