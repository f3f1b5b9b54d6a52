package team

import (
	"bytes"
	"compress/flate"
	"encoding/json"
	"fmt"
	"io"
)

// maxUnpacked bounds what a message that nobody has verified yet may grow to.
const maxUnpacked = 32 << 20

// Packed is a Signed as it travels: deflated, since all of it must fit one NATS message.
type Packed []byte

// Pack returns the document for a message.
func (s Signed) Pack() Packed {
	// Neither a valid level, nor plain data, nor a buffer can fail.
	var packed bytes.Buffer
	writer, _ := flate.NewWriter(&packed, flate.DefaultCompression)
	_ = json.NewEncoder(writer).Encode(s)
	_ = writer.Close()
	return packed.Bytes()
}

// Unpack returns the document, which is yet to be verified.
func (p Packed) Unpack() (signed Signed, err error) {
	if err := json.NewDecoder(io.LimitReader(flate.NewReader(bytes.NewReader(p)), maxUnpacked)).Decode(&signed); err != nil {
		return Signed{}, fmt.Errorf("the team's list cannot be read: %w", err)
	}
	return signed, nil
}
