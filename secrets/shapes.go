package secrets

import (
	"io"
	"strings"

	"github.com/guardexec/guardexec/internal/text/tokenshape"
)

const (
	// shapeContext is how much of what was passed on is looked at again, since a prefix may end in it.
	shapeContext = 64
	// maxShapeHeld bounds what is held back while a token or a key goes on.
	maxShapeHeld = 32 << 10
	keyHeaderEnd = "PRIVATE KEY-----"
	keyFooter    = "-----END "
	tokenBytes   = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_."
)

// tokenFiller makes a token of any prefix.
var tokenFiller = strings.Repeat("A", 64) + ".A.A"

// shapeRedactor masks tokens of well-known shapes. It holds back only a word
// that has begun with an issuer's prefix, and the lines of a private key.
type shapeRedactor struct {
	out io.Writer
	// text is the end of the stream, of which the first passed bytes have been written.
	text   string
	passed int
}

func (r *shapeRedactor) Write(data []byte) (int, error) {
	r.text += string(data)
	limit := min(r.openToken(), r.openKey())
	if len(r.text)-limit > maxShapeHeld {
		limit = len(r.text)
	}
	return len(data), r.release(max(limit, r.passed))
}

func (r *shapeRedactor) Close() error { return r.release(len(r.text)) }

// openToken returns where a token starts that more bytes could lengthen, or the end.
func (r *shapeRedactor) openToken() int {
	word := len(strings.TrimRight(r.text[max(0, len(r.text)-maxShapeHeld):], tokenBytes)) + max(0, len(r.text)-maxShapeHeld)
	from := max(0, word-shapeContext)
	for _, span := range tokenshape.Find(r.text[from:] + tokenFiller) {
		if from+span.End > len(r.text) && span.Kind != tokenshape.PrivateKey {
			return min(from+span.Start, len(r.text))
		}
	}
	return len(r.text)
}

// openKey returns where the body of a private key starts that has not ended, or the end.
func (r *shapeRedactor) openKey() int {
	header := strings.LastIndex(r.text, keyHeaderEnd)
	if header < 0 || strings.Contains(r.text[max(0, header-len("END ENCRYPTED ")):header], "END ") {
		return len(r.text)
	}
	body := header + len(keyHeaderEnd)
	for line := range strings.Lines(r.text[body:]) {
		if strings.Trim(strings.TrimSpace(line), tokenBytes+`+/=\`) != "" || strings.Contains(line, keyFooter) {
			return len(r.text)
		}
	}
	return body
}

func (r *shapeRedactor) release(limit int) error {
	var masked []byte
	at := r.passed
	for _, span := range tokenshape.Find(r.text) {
		if span.End <= at || span.Start >= limit {
			continue
		}
		masked = append(masked, r.text[at:max(at, span.Start)]...)
		masked, at = append(masked, Mask(shapeName(span.Kind))...), span.End
	}
	limit = max(limit, at)
	masked = append(masked, r.text[at:limit]...)
	from := max(0, limit-shapeContext)
	r.text, r.passed = r.text[from:], limit-from
	if len(masked) == 0 {
		return nil
	}
	_, err := r.out.Write(masked)
	return err
}

// shapeName is in lower case, so that it is never a secret's name.
func shapeName(kind string) string {
	if kind != tokenshape.PrivateKey {
		kind += " token"
	}
	return strings.ReplaceAll(strings.ToLower(kind), " ", "-")
}
