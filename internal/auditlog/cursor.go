package auditlog

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"sync"

	"github.com/guardexec/guardexec/audit"
	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/files/statefile"
)

const cursorVersion = 1

// cursor is the stored position. It only spares the broker a search, so one
// that is lost or damaged is the same as none.
type cursor struct {
	Version int `json:"v"`
	position
	// Seeking is the log id that At and Began are about. After a fork it is
	// ahead of the last shipped record's.
	Seeking string `json:"seeking,omitempty"`
	// byNumber is set for one that was stored without Seeking, by a shipper that compared no hashes.
	byNumber bool
}

func cursorPath(settings *config.Config) string {
	return filepath.Join(settings.Dirs.AuditDir(), "shipped.json")
}

func loadCursor(settings *config.Config) (cursor, error) {
	var stored cursor
	data, _ := os.ReadFile(cursorPath(settings))
	readable := json.Unmarshal(data, &stored) == nil
	if stored.Version > cursorVersion {
		return cursor{}, fmt.Errorf("%s has format %d and this build knows %d: upgrade guardexec", cursorPath(settings), stored.Version, cursorVersion)
	}
	if !readable {
		return cursor{}, nil
	}
	stored.byNumber = stored.Seeking == "" && stored.Seq > 0
	if stored.Seeking = cmp.Or(stored.Seeking, stored.Log); stored.Host != "" {
		stored.search(stored.Host)
	}
	return stored, nil
}

func saveCursor(settings *config.Config, shipped cursor) error {
	shipped.Version = cursorVersion
	data, err := json.Marshal(shipped)
	if err != nil {
		return err
	}
	return statefile.Replace(cursorPath(settings), append(data, '\n'), 0o600)
}

// messageID names a record in its Nats-Msg-Id header.
func messageID(record audit.Checkpoint) string {
	return fmt.Sprintf("%s:%d:%s", record.Log, record.Seq, record.Hash)
}

var messageIDShape = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^([0-9a-f]{1,64}):([0-9]{1,19}):([0-9a-f]{64})$`) })

// parseMessageID trusts nothing, since any requester can publish any header.
func parseMessageID(id string) (record audit.Checkpoint, ok bool) {
	parts := messageIDShape().FindStringSubmatch(id)
	if parts == nil {
		return record, false
	}
	seq, err := strconv.ParseUint(parts[2], 10, 64)
	return audit.Checkpoint{Log: parts[1], Seq: seq, Hash: parts[3]}, err == nil
}
