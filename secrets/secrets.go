// Package secrets turns names into values, and masks those values in output.
//
// A [Resolver] finds a value in the encrypted [Store] or at the [Source] that
// the operator configured. A [Redactor] masks values in a stream. No error of
// this package holds a value.
package secrets

import (
	"errors"
	"fmt"
	"strings"

	"github.com/guardexec/guardexec/internal/config/environ"
	"github.com/guardexec/guardexec/internal/text/textfile"
)

// MaxValueSize is the limit of a value, in bytes.
const MaxValueSize = 64 << 10

const maxNameSize = 128

// ErrMissing reports a secret that has no value anywhere.
var ErrMissing = errors.New("is not set")

// Secret is a name and its value. It prints and encodes as its name alone.
type Secret struct {
	Name  string
	Value string `json:"-"`
}

// Format keeps the value out of every fmt verb.
func (s Secret) Format(out fmt.State, _ rune) { fmt.Fprint(out, s.Name) }

// Inject returns env with each secret as a variable, in place of any of its name.
func Inject(env []string, secrets []Secret) []string {
	for _, secret := range secrets {
		env = environ.List(env).With(secret.Name, secret.Value)
	}
	return env
}

// CheckName refuses a name that does not match ^[A-Z][A-Z0-9_]*$.
func CheckName(name string) error {
	const letters = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
	if before, _, found := strings.Cut(name, "="); found {
		return fmt.Errorf("a secret is named without a value: write %.128q alone", before)
	}
	if len(name) > maxNameSize {
		return fmt.Errorf("a secret's name is past the limit of %d characters", maxNameSize)
	}
	if strings.IndexAny(name, letters) != 0 || strings.Trim(name, letters+"0123456789_") != "" {
		return fmt.Errorf("%q is not a secret's name, which must match ^[A-Z][A-Z0-9_]*$", name)
	}
	return nil
}

// FromText returns the value in text that a person typed or saved: without a
// byte order mark or the final line end, and with LF between lines.
func FromText(text []byte) string {
	return strings.TrimSuffix(string(textfile.Clean(text)), "\n")
}

func checkValue(name, value string) error {
	switch {
	case strings.TrimSpace(value) == "":
		return fmt.Errorf("secret %s is empty", name)
	case len(value) > MaxValueSize:
		return fmt.Errorf("secret %s is past the limit of %d bytes", name, MaxValueSize)
	case strings.Contains(value, "\x00"):
		return fmt.Errorf("secret %s holds a NUL byte, which no environment variable can", name)
	}
	return nil
}
