package audit

import "fmt"

// claim is a checkpoint that the history must bear out.
type claim struct {
	Checkpoint
	// reached is set for one of VerifyOptions.Reached.
	reached bool
	met     bool
	// rival is the place of another record with its number.
	rival string
}

type claims struct {
	all []*claim
	// byRecord has no hashes in its keys.
	byRecord map[Checkpoint][]*claim
}

func newClaims(options VerifyOptions) claims {
	c := claims{byRecord: map[Checkpoint][]*claim{}}
	add := func(checkpoints []Checkpoint, reached bool) {
		for _, checkpoint := range checkpoints {
			made, key := &claim{Checkpoint: checkpoint, reached: reached}, Checkpoint{Log: checkpoint.Log, Seq: checkpoint.Seq}
			if checkpoint.Seq > 0 {
				c.all, c.byRecord[key] = append(c.all, made), append(c.byRecord[key], made)
			}
		}
	}
	add(options.Checkpoints, false)
	add(options.Reached, true)
	return c
}

// meet notes that a line is, or follows, a record.
func (c claims) meet(record Checkpoint, line Line) {
	for _, claim := range c.byRecord[Checkpoint{Log: record.Log, Seq: record.Seq}] {
		if claim.Hash == record.Hash {
			claim.met = true
		} else {
			claim.rival = line.place()
		}
	}
}

// judge returns what the history lacks to bear out a claim, or nil.
func (v *verifier) judge(c *claim) *BadRecord {
	log := v.logs[c.Log]
	cut, pruned := v.cut(c.Log, c.Seq)
	bad := &BadRecord{Log: c.Log, Place: "the start", Seq: cut.Seq + 1}
	switch {
	case c.met, pruned && (c.rival == "" || cut.Branched), log != nil && log.damaged == c.Seq && c.rival == "":
		return nil
	case c.rival != "":
		bad.Place, bad.Seq, bad.Problem = c.rival, c.Seq, "it does not match the checkpoint: the log was rewritten here or earlier"
	case log == nil && c.reached:
		bad.Problem = fmt.Sprintf("it is missing: log %s had %d records, and was deleted or replaced", c.Log, c.Seq)
	case log == nil:
		bad.Problem = fmt.Sprintf("it is missing: the checkpoint has %d records of log %s, which was left out, deleted or rewritten, or is not this one", c.Seq, c.Log)
	case c.Seq > log.last:
		bad.Place, bad.Seq = "the end of "+log.latest.lastPlace, log.last+1
		bad.Problem = fmt.Sprintf("it is missing: the tail was cut, since the checkpoint has %d records", c.Seq)
		if c.reached {
			bad.Problem = fmt.Sprintf("it is missing: the tail was cut or the newest file deleted, since the log had %d records", c.Seq)
		}
	case c.reached || c.Seq >= log.chains[0].First:
		return nil // It went to retention, or lies in a gap that has been reported.
	default:
		bad.Place, bad.Seq = log.chains[0].firstPlace, c.Seq
		bad.Outdated = true
		bad.Problem = fmt.Sprintf("it is gone, so its checkpoint proves nothing: the log begins with record %d; use a later checkpoint", log.chains[0].First)
		if log.chains[0].Pruned {
			bad.Problem = fmt.Sprintf("the log says that retention removed it, so its checkpoint proves nothing; use one of record %d or later", log.chains[0].First-1)
		}
	}
	return bad
}
