package audit

import (
	"fmt"
	"slices"
)

// maxFaults bounds a report on a history that is bad throughout.
const maxFaults = 1000

// fault notes a fault. Its id depends on the evidence and not on the place, so
// it is the same in a stream and in an export, and no other fault has it.
func (v *verifier) fault(bad *BadRecord, evidence []byte) {
	bad.ID = hexSum(fmt.Appendf(nil, "%s %d %s\n%s", bad.Log, bad.Seq, bad.Problem, evidence))[:16]
	log := v.logs[bad.Log]
	if log != nil {
		bad.Host = log.latest.Host
	} else if host := v.Hosts[bad.Log]; host != "" {
		bad.Host = host
	}
	known := slices.Contains(v.Accepted, bad.ID)
	if log != nil && !known {
		log.unsound = true
	}
	switch concerned := v.concerns(bad.Log, bad.Host); {
	case known && len(v.accepted) < maxFaults:
		v.accepted = append(v.accepted, bad)
	case known:
	case concerned && v.counted < maxFaults:
		v.faults, v.counted = append(v.faults, bad), v.counted+1
	case !concerned && log != nil && !log.noted:
		// The machine may yet take the name that was asked for.
		v.faults, log.noted = append(v.faults, bad), true
	}
}

// concerns reports whether a log, or a line from a host, belongs in the report.
func (v *verifier) concerns(log, host string) bool {
	return v.Host == "" || SubjectToken(host) == SubjectToken(v.Host) || v.logs[log] != nil && v.logs[log].hasHost(v.Host)
}

func (v *verifier) report() Report {
	elsewhere := func(bad *BadRecord) bool { return !v.concerns(bad.Log, bad.Host) }
	report := Report{Faults: slices.DeleteFunc(v.faults, elsewhere), Accepted: slices.DeleteFunc(v.accepted, elsewhere)}
	for _, chain := range v.chains {
		if chain.sums = nil; !chain.log.unsound && v.concerns(chain.Log, "") && (v.Several || len(report.Faults) == 0) {
			report.Chains = append(report.Chains, chain)
		}
	}
	return report
}
