package safetext

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// WriteJSON writes a value and a line end, safe to print as they are. With no
// indent it is one line.
func WriteJSON(out io.Writer, value any, indent string) error {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", indent)
	if err := encoder.Encode(value); err != nil {
		return err
	}
	_, err := out.Write(JSON(text.Bytes()))
	return err
}

// JSON writes the control, bidi and invisible characters in JSON text as
// escapes, which a decoder reads as the same characters.
func JSON(text []byte) []byte {
	out := make([]byte, 0, len(text))
	for _, r := range string(text) {
		if ' ' <= r && r <= '~' || r == '\n' || !Hidden(r) {
			out = utf8.AppendRune(out, r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			out = fmt.Appendf(out, `\u%04x`, unit)
		}
	}
	return out
}

// Output escapes what a terminal would act on in a program's output. Unlike
// Block it keeps tabs, and the joiners and spaces of ordinary writing.
func Output(text string) string {
	var out strings.Builder
	for _, r := range text {
		if r != '\n' && r != '\t' && unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp) {
			out.WriteString(Line(string(r)))
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}
