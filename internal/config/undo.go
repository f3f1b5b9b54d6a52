package config

import (
	"path/filepath"
	"time"
)

// Undo is the [undo] table.
type Undo struct {
	// Enabled saves files before a command changes them.
	Enabled bool `toml:"enabled"`
	// MaxSize bounds the store, and one request may fill half of it.
	MaxSize Size `toml:"max_size"`
	// MaxFileSize is the largest file that is saved.
	MaxFileSize Size `toml:"max_file_size"`
	// MaxAge is how long a request can be undone.
	MaxAge Duration `toml:"max_age"`
}

func defaultUndo() Undo {
	return Undo{Enabled: true, MaxSize: 1 << 30, MaxFileSize: 100 << 20, MaxAge: Duration(7 * 24 * time.Hour)}
}

func (u Undo) validate() error {
	const way = "; to keep nothing, set undo.enabled = false"
	switch {
	case u.MaxSize < 1<<10:
		return invalid("undo.max_size", "must be at least 1KB"+way)
	case u.MaxFileSize < 1:
		return invalid("undo.max_file_size", "must be more than 0"+way)
	case u.MaxAge <= 0:
		return invalid("undo.max_age", "must be longer than 0"+way)
	}
	return nil
}

// UndoDir is the directory of what is kept for undo.
func (d Dirs) UndoDir() string { return filepath.Join(d.State, "undo") }
