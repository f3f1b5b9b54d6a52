package auditlog

import (
	"github.com/guardexec/guardexec/audit"
	"github.com/guardexec/guardexec/internal/config"
)

// Knows reports whether the log has a record of a request. It looks among the
// newest records first, where a request that has just run will be.
func Knows(settings *config.Config, requestID string) (bool, error) {
	const recent = 1000
	log := Log(settings)
	head, err := log.Head()
	if err != nil {
		return false, err
	}
	for _, after := range []uint64{head.Seq - min(head.Seq, recent), 0} {
		for entry := range (audit.Filter{RequestID: requestID}).Select(log.Lines(after)) {
			if entry != nil && entry.RequestID == requestID {
				return true, nil
			}
		}
	}
	return false, nil
}
