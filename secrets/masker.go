package secrets

import (
	"cmp"
	"context"
	"io"
)

// Mask is what output shows in place of a secret.
func Mask(name string) string { return "[REDACTED:" + name + "]" }

// Masker makes writers that mask some secrets, and all tokens of well-known shapes.
type Masker struct {
	secrets []Secret
	matcher *matcher
}

// NewMasker returns a Masker. Of two secrets with one value, the first gives its name.
func NewMasker(secrets []Secret) *Masker {
	if len(secrets) == 0 {
		return &Masker{}
	}
	return &Masker{secrets, newMatcher(secrets)}
}

// Writer returns a writer for one stream. It may write to out as a [Redactor] does.
func (m *Masker) Writer(out io.Writer) io.WriteCloser {
	shapes := &shapeRedactor{out: out}
	if m.matcher == nil {
		return shapes
	}
	return chain{newRedactor(shapes, m.secrets, m.matcher), shapes}
}

type chain struct {
	io.WriteCloser
	next io.Closer
}

func (c chain) Close() error { return cmp.Or(c.WriteCloser.Close(), c.next.Close()) }

// minBystanderSize spares ordinary text, in which any short value occurs by chance.
const minBystanderSize = 6

// AtHand returns the secrets that can be had without starting a helper or
// waiting, to be masked in the output of commands that did not ask for them.
func (r Resolver) AtHand() []Secret {
	names, _ := r.Names() // a store that cannot be read has nothing to give away
	var found []Secret
	for _, name := range names {
		if len(r.Sources[name].Command) > 0 {
			continue
		}
		if value, err := r.read(context.Background(), name); err == nil && len(value) >= minBystanderSize && checkValue(name, value) == nil {
			found = append(found, Secret{Name: name, Value: value})
		}
	}
	return found
}
