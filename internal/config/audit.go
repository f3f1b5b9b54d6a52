package config

import (
	"fmt"
	"math"
	"path/filepath"
	"strconv"
	"strings"
)

// minAuditFileSize keeps a slip such as "64" from making a file a record.
const minAuditFileSize = 1 << 10

// Audit is the [audit] table.
type Audit struct {
	// FileSize is the size at which the log begins a new file.
	FileSize Size `toml:"file_size"`
	// MaxAge removes the log's files once they are older. With nats.url, only shipped records are removed.
	MaxAge Duration `toml:"max_age"`
	// MaxSize removes the oldest files of a larger log. With nats.url the default is "2GB", and only shipped records are
	// removed.
	MaxSize Size `toml:"max_size"`
	// StreamMaxAge removes the fleet's older records, on a broker.
	StreamMaxAge Duration `toml:"stream_max_age"`
	// StreamMaxSize removes the fleet's oldest records, on a broker. Without it, a stream of 10 GB takes no more.
	StreamMaxSize Size `toml:"stream_max_size"`
	// Host names this machine in new records and in the subjects that it ships them on, in place of its host name.
	Host string `toml:"host"`
}

// AuditDir is the directory of the audit log.
func (d Dirs) AuditDir() string { return filepath.Join(d.State, "audit") }

func (a Audit) validate() error {
	if a.FileSize < minAuditFileSize {
		return invalid("audit.file_size", "must be at least 1KB")
	}
	if a.MaxSize != 0 && a.MaxSize < a.FileSize {
		return invalid("audit.max_size", "must be at least audit.file_size, which is %d bytes", a.FileSize)
	}
	if a.StreamMaxSize != 0 && a.StreamMaxSize < minAuditFileSize {
		return invalid("audit.stream_max_size", "must be at least 1KB")
	}
	return nil
}

// Size is a number of bytes, written like 512KB, 64MB or 2GB, in powers of 1024.
type Size int64

// UnmarshalText implements encoding.TextUnmarshaler.
func (s *Size) UnmarshalText(text []byte) error {
	upper := strings.ToUpper(string(text))
	digits := strings.TrimRight(upper, "KMGTIB ")
	unit := strings.TrimSuffix(strings.TrimSuffix(strings.TrimSpace(upper[len(digits):]), "B"), "I")
	shift, known := map[string]int{"": 0, "K": 10, "M": 20, "G": 30, "T": 40}[unit]
	number, err := strconv.ParseInt(digits, 10, 64)
	if err != nil || !known || number < 0 || number > math.MaxInt64>>shift {
		return fmt.Errorf("%q is not a size like 512KB, 64MB or 2GB", text)
	}
	*s = Size(number << shift)
	return nil
}
