package audit

// VerifyOptions say what Verify checks besides the chain.
type VerifyOptions struct {
	// Checkpoints must each name a record that is in the history, or that Pruned covers.
	Checkpoints []Checkpoint
	// Reached names records that the log is known to have had. Unlike a
	// checkpoint, one may since have gone to the log's own retention.
	Reached []Checkpoint
	// Pruned says where the retention of a fleet's stream has cut each log.
	Pruned []Pruned
	// Hosts gives the machine of each log id, to name one that has no record.
	Hosts map[string]string
	// CheckVotes, if set, is given each record that holds votes, an approval or a grant.
	CheckVotes func(*Record) error
	// Several accepts records of several logs, and their branches, as a fleet's
	// history has. It takes 16 bytes of memory for each record.
	Several bool
	// Partial accepts a log that begins later than its first record.
	Partial bool
	// Host, if set, narrows the report to the logs that have had that name.
	Host string
	// Faults holds those that were found elsewhere, to be reported with the rest.
	Faults []*BadRecord
	// Accepted holds the ids of faults that are known, and no longer count.
	Accepted []string
}

// Pruned is the last record of a log that a stream's retention has removed.
type Pruned struct {
	Checkpoint
	// Branched is set when records of several branches were removed, so that
	// the next one need not follow from this one.
	Branched bool `json:"branched,omitempty"`
}

// Report is what Examine found.
type Report struct {
	// Chains holds those of the logs that have no fault.
	Chains []*Chain
	// Faults holds the first thousand.
	Faults, Accepted []*BadRecord
}

// Verify checks that lines are whole chains. The first record that is not as it
// was written is returned as a *BadRecord.
func Verify(lines Lines, options VerifyOptions) ([]*Chain, error) {
	report, err := Examine(lines, options)
	if err == nil && len(report.Faults) > 0 {
		return nil, report.Faults[0]
	}
	return report.Chains, err
}

// Examine is Verify that, with Several, goes on past a fault: in the other
// logs, and in the rest of that one.
func Examine(lines Lines, options VerifyOptions) (Report, error) {
	v := newVerifier(options)
	for line, err := range lines {
		if err == nil {
			err = v.next(line)
		}
		if err != nil {
			return Report{}, err
		}
		if !v.Several && len(v.faults) > 0 {
			return v.report(), nil
		}
	}
	v.finish()
	return v.report(), nil
}
