package secrets

import (
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

const (
	// Shorter forms than these would mask ordinary text. The value itself is
	// masked however short it is.
	minEncodedSize = 4
	minLineSize    = 8
)

// forms returns the ways in which programs commonly print value.
func forms(value string) []string {
	encoded := slices.Concat(base64Forms(value), hexForms(value), urlForms(value), jsonForms(value), shellForms(value))
	all := slices.DeleteFunc(encoded, func(form string) bool { return len(form) < minEncodedSize })
	all = append(all, value, strings.TrimSpace(value))
	for line := range strings.Lines(value) {
		if line = strings.TrimSpace(line); len(line) >= minLineSize {
			all = append(all, line)
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// base64Forms returns, for each of the three positions that value can have in
// longer data, the characters that depend on value alone.
func base64Forms(value string) []string {
	var all []string
	for _, encoding := range []*base64.Encoding{base64.StdEncoding, base64.URLEncoding} {
		for offset := range 3 {
			text := encoding.EncodeToString(append(make([]byte, offset), value...))
			first, last := (offset*8+5)/6, (offset+len(value))*8/6
			all = append(all, text[first:max(first, last)])
		}
		// These leave no stray character after the commonest cases.
		all = append(all, encoding.EncodeToString([]byte(value)), encoding.EncodeToString([]byte(value+"\n")))
	}
	return all
}

func hexForms(value string) []string {
	plain, spaced := hex.EncodeToString([]byte(value)), fmt.Sprintf("% x", value)
	return []string{plain, strings.ToUpper(plain), spaced, strings.ToUpper(spaced)}
}

// urlForms covers the common encoders, which differ in what they leave alone.
func urlForms(value string) []string {
	var all []string
	for _, kept := range []string{"-_.~", "-_.~/", "-_.~!*'()", "-_.~$&+:=@", "-_.~!*'();/?:@&=+$,#", "-_.*", "-_.", ""} {
		for _, format := range []string{"%%%02X", "%%%02x"} {
			form := percentEncode(value, kept, format)
			all = append(all, form, strings.ReplaceAll(form, "%20", "+"))
		}
	}
	return all
}

func percentEncode(value, kept, format string) string {
	var out strings.Builder
	for _, b := range []byte(value) {
		if isAlphanumeric(rune(b)) || strings.IndexByte(kept, b) >= 0 {
			out.WriteByte(b)
		} else {
			fmt.Fprintf(&out, format, b)
		}
	}
	return out.String()
}

func isAlphanumeric(r rune) bool {
	return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9'
}

// jsonForms covers minimal escaping, Go's for HTML, Python's for ASCII, and
// PHP's escaped slash.
func jsonForms(value string) []string {
	var all []string
	for _, alsoEscaped := range []func(rune) bool{
		func(rune) bool { return false },
		func(r rune) bool { return strings.ContainsRune("<>&\u2028\u2029", r) },
		func(r rune) bool { return r >= utf8.RuneSelf },
	} {
		form := jsonEscape(value, alsoEscaped)
		all = append(all, form, strings.ReplaceAll(form, "/", `\/`))
	}
	return all
}

func jsonEscape(value string, alsoEscaped func(rune) bool) string {
	const special, letters = "\"\\\b\f\n\r\t", `"\bfnrt`
	var out strings.Builder
	for _, r := range value {
		switch i := strings.IndexRune(special, r); {
		case i >= 0:
			out.WriteString(`\` + letters[i:i+1])
		case r < ' ' || alsoEscaped(r):
			for _, unit := range utf16.AppendRune(nil, r) {
				fmt.Fprintf(&out, `\u%04x`, unit)
			}
		default:
			out.WriteRune(r)
		}
	}
	return out.String()
}

// shellForms covers the quoting of set -x, declare -p and printf %q.
func shellForms(value string) []string {
	backslashed := func(special string) string {
		var out strings.Builder
		for _, b := range []byte(value) {
			if strings.IndexByte(special, b) >= 0 {
				out.WriteByte('\\')
			}
			out.WriteByte(b)
		}
		return out.String()
	}
	return []string{strings.ReplaceAll(value, "'", `'\''`), backslashed("\"$\\`"), backslashed(" !\"$&'()*,;<>?[\\]^`{|}")}
}
