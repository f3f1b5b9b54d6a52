package audit

import (
	"bytes"
	"encoding/json"
	"fmt"
)

// encode returns the fields of the lines that hold record.
func encode(record Record, lean bool) ([][]byte, error) {
	record.Link, record.Hash = Link{}, ""
	if lean && record.Input != nil {
		record.Input, record.Cut = nil, []string{"input"}
	}
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(record); err != nil {
		return nil, fmt.Errorf("encoding a %s record: %w", record.Event, err)
	}
	return [][]byte{out.Bytes()[1 : out.Len()-2]}, nil
}
