package auditlog

import "github.com/guardexec/guardexec/internal/config"

// Unshipped counts the records of this machine that the stream is not known to hold. It asks nobody.
func Unshipped(settings *config.Config) (uint64, error) {
	head, err := Log(settings).Head()
	if err != nil {
		return 0, err
	}
	known, err := loadCursor(settings)
	if known.Log != head.Log {
		return head.Seq, err
	}
	return head.Seq - min(head.Seq, known.Seq), err
}
