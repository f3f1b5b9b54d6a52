package auditlog

// A collection is the fleet's checkpoints as JSON Lines, with or without the
// records after them. Its last line counts the others, so that a copy which has
// lost any of them does not pass for a smaller fleet.

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"iter"
	"time"

	"github.com/guardexec/guardexec/audit"
	"github.com/guardexec/guardexec/internal/text/safetext"
)

const collectionVersion = 1

// frame is a line of a collection that is no record.
type frame struct {
	// Kind is "begin", "held" or "end".
	Kind    string    `json:"collection"`
	Version int       `json:"v"`
	Time    time.Time `json:"time,omitzero"`
	Held
	Lines int `json:"lines,omitempty"`
}

// IsFrame reports whether text begins with a line that a collection adds to records.
func IsFrame(text []byte) bool { return bytes.HasPrefix(text, []byte(`{"collection":"`)) }

// WriteCollection writes checkpoints, and then records unless that is nil.
func WriteCollection(out io.Writer, collected []Held, records audit.Lines) error {
	frames := []frame{{Kind: "begin", Version: collectionVersion, Time: time.Now().UTC()}}
	for _, held := range collected {
		frames = append(frames, frame{Kind: "held", Version: collectionVersion, Held: held})
	}
	for _, line := range frames {
		if err := safetext.WriteJSON(out, line, ""); err != nil {
			return err
		}
	}
	count := len(frames)
	if records != nil {
		// A line that is no record stays, for verification to name. Only it can lose anything to the escaping.
		for line, err := range records {
			data := bytes.Map(blankLineEnd, safetext.JSON(line.Data))
			if err == nil && len(data) > 0 && !IsFrame(data) {
				_, err = fmt.Fprintf(out, "%s\n", data)
				count++
			}
			if err != nil {
				return err
			}
		}
	}
	return safetext.WriteJSON(out, frame{Kind: "end", Version: collectionVersion, Lines: count}, "")
}

func blankLineEnd(r rune) rune {
	if r == '\n' || r == '\r' {
		return ' '
	}
	return r
}

// Collection is a file that is being read. It may also be a plain export.
type Collection struct {
	// Framed is set if the file begins as a collection, and Held holds its checkpoints.
	Framed bool
	Held   []Held

	next func() (audit.Line, error, bool)
	// ahead is the first record, which had to be read to find the end of the checkpoints.
	ahead        *audit.Line
	source       string
	lines        int
	began, whole bool
	ended        bool
	// Close ends the reading.
	Close func()
}

// OpenCollection reads lines up to the first record.
func OpenCollection(lines audit.Lines) (*Collection, error) {
	c := &Collection{}
	c.next, c.Close = iter.Pull2(lines)
	line, more, err := c.record()
	if err != nil {
		c.Close()
		return nil, err
	}
	if more {
		c.ahead = &line
	}
	return c, nil
}

// Records returns the records, once.
func (c *Collection) Records() audit.Lines {
	return func(yield func(audit.Line, error) bool) {
		if c.ahead == nil || !yield(*c.ahead, nil) {
			return
		}
		for {
			line, more, err := c.record()
			if !more && err == nil || !yield(line, err) || err != nil {
				return
			}
		}
	}
}

func (c *Collection) record() (line audit.Line, more bool, err error) {
	for {
		if line, err, more = c.next(); err != nil || !more {
			return line, false, err
		}
		var found frame
		c.source, c.whole = line.Source, false
		c.lines++
		if isFrame := IsFrame(line.Data) && json.Unmarshal(line.Data, &found) == nil; !isFrame {
			return line, true, nil
		}
		switch c.Framed = true; {
		case found.Version > collectionVersion:
			return line, false, fmt.Errorf("%s has format %d and this build knows %d: upgrade guardexec", line.Source, found.Version, collectionVersion)
		case found.Kind == "begin":
			c.began = c.lines == 1
		case found.Kind == "held" && c.ahead == nil:
			c.Held = append(c.Held, found.Held)
		case found.Kind == "end":
			c.ended, c.whole = true, c.began && found.Lines == c.lines-1
		default:
			return line, true, nil
		}
	}
}

// Fault says how a collection that has been read to its end is incomplete, or is nil.
func (c *Collection) Fault() *audit.BadRecord {
	bad := &audit.BadRecord{Place: "the end of " + c.source, Problem: "lines were removed or added: the file does not have as many as it says"}
	if !c.Framed || c.whole {
		return nil
	} else if !c.ended {
		bad.Problem = "the tail was cut: the file lacks its closing line"
	}
	return bad
}

// WithoutFrames returns the records among the lines of an export.
func WithoutFrames(lines audit.Lines) audit.Lines {
	return func(yield func(audit.Line, error) bool) {
		for line, err := range lines {
			if !IsFrame(line.Data) && !yield(line, err) {
				return
			}
		}
	}
}
