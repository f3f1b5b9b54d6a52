package auditlog

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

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
}

func cursorPath(settings *config.Config) string {
	return filepath.Join(settings.Dirs.AuditDir(), "shipped.json")
}

func loadCursor(settings *config.Config) (position, error) {
	var stored cursor
	data, _ := os.ReadFile(cursorPath(settings))
	readable := json.Unmarshal(data, &stored) == nil
	if stored.Version > cursorVersion {
		return position{}, fmt.Errorf("%s has format %d and this build knows %d: upgrade guardexec", cursorPath(settings), stored.Version, cursorVersion)
	}
	if !readable {
		return position{}, nil
	}
	return stored.position, nil
}

func saveCursor(settings *config.Config, shipped position) error {
	data, err := json.Marshal(cursor{cursorVersion, shipped})
	if err != nil {
		return err
	}
	return statefile.Replace(cursorPath(settings), append(data, '\n'), 0o600)
}

// messageID names a record in its Nats-Msg-Id header.
func messageID(record audit.Checkpoint) string {
	return fmt.Sprintf("%s:%d:%s", record.Log, record.Seq, record.Hash)
}

func parseMessageID(id string) (record audit.Checkpoint, ok bool) {
	parts := strings.Split(id, ":")
	if len(parts) != 3 {
		return record, false
	}
	seq, err := strconv.ParseUint(parts[1], 10, 64)
	return audit.Checkpoint{Log: parts[0], Seq: seq, Hash: parts[2]}, err == nil
}
