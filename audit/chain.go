package audit

import (
	"encoding/hex"
	"slices"
)

// Chain describes a run of records of one log, each of which follows from the
// one before. A log has one, unless its machine was restored or cloned.
type Chain struct {
	Log string `json:"log"`
	// Host is the machine's latest name, and FormerHosts holds its others.
	Host        string   `json:"host"`
	FormerHosts []string `json:"formerHosts,omitempty"`
	// Senders holds the names that a stream had records from, where the record gives another.
	Senders []string `json:"senders,omitempty"`
	// First and Last are the sequence numbers present, and Hash is Last's.
	First uint64 `json:"first"`
	Last  uint64 `json:"last"`
	Hash  string `json:"hash"`
	// Votes counts the votes that were checked.
	Votes int `json:"votes"`
	// Recovered counts the torn lines that the log says it replaced.
	Recovered int `json:"recovered"`
	// Branch is set when another chain of the log has other records with these numbers.
	Branch bool `json:"branch,omitempty"`
	// Continues is the id that the log had before its log.forked record.
	Continues string `json:"continues,omitempty"`
	// Pruned is set when retention has removed the records before First.
	Pruned bool `json:"pruned,omitempty"`

	log                   *history
	firstPlace, lastPlace string
	firstHash             string
	// unexplained is set while only a later log.pruned can account for the start.
	unexplained bool
	// resumed is set when the chain picks its log up after a fault.
	resumed bool
	// forkedAt is the last record that a log.forked follows.
	forkedAt uint64
	// sums lets a branch be tied to the middle of the chain.
	sums []sum
}

// sum is enough of a record's hash that no other record can be made to match it.
type sum [16]byte

func sumOf(hash string) (short sum) {
	whole, _ := hex.DecodeString(hash) // what is not hex matches nothing
	copy(short[:], whole)
	return short
}

func (c *Chain) holds(seq uint64, hash string) bool {
	return seq == c.Last && hash == c.Hash || seq >= c.First && seq-c.First < uint64(len(c.sums)) && c.sums[seq-c.First] == sumOf(hash)
}

func (c *Chain) rename(host string) {
	if c.Host != "" && !slices.Contains(c.FormerHosts, c.Host) && len(c.FormerHosts) < maxElements {
		c.FormerHosts = append(c.FormerHosts, c.Host)
	}
	c.Host, c.FormerHosts = host, slices.DeleteFunc(c.FormerHosts, func(name string) bool { return name == host })
}

// history is all that has been read under one log id.
type history struct {
	chains []*Chain
	// latest is the chain that grew last, and last the highest record of any.
	latest *Chain
	last   uint64
	// pruned is the last record that the log says it removed. Its forks share it.
	pruned *uint64
	// damaged is a record that has been reported, so that its absence is not.
	damaged uint64
	unsound bool
	// noted is set once a fault of it has been kept although the report is on another host.
	noted bool
}

func (h *history) holder(seq uint64, hash string) *Chain {
	if h == nil {
		return nil
	}
	for _, chain := range h.chains {
		if chain.holds(seq, hash) {
			return chain
		}
	}
	return nil
}

func (h *history) hasHost(host string) bool {
	return slices.ContainsFunc(h.chains, func(c *Chain) bool {
		return c.Host == host || slices.Contains(c.FormerHosts, host) || slices.Contains(c.Senders, SubjectToken(host))
	})
}

// undeclared returns the branches that no log.forked accounts for. Of the
// copies of a log, one may go on under its id, and each other must leave it.
func (h *history) undeclared() (branches []*Chain) {
	open := 0
	for _, chain := range h.chains {
		if !chain.resumed {
			open++
		}
		if chain.forkedAt == chain.Last {
			open--
		}
	}
	for _, chain := range slices.Backward(h.chains) {
		if chain.Branch && chain.forkedAt != chain.Last && len(branches) < open-1 {
			branches = append(branches, chain)
		}
	}
	return branches
}
