package secrets

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"time"

	"github.com/guardexec/guardexec/internal/config/environ"
	"github.com/guardexec/guardexec/internal/text/textfile"
)

// Source says where a value comes from. At most one of File, Variable and
// Command is set; with none, it comes from the store.
type Source struct {
	File string
	// Variable is a name in the operator's environment.
	Variable string
	// Command is the argv of a helper that prints the value.
	Command []string
	// Timeout bounds the helper; zero means 30 seconds.
	Timeout time.Duration
}

// Stored reports whether the value comes from the store.
func (s Source) Stored() bool { return s.Kind() == "store" }

// Kind is "store", "file", "env" or "command".
func (s Source) Kind() string {
	switch {
	case s.File != "":
		return "file"
	case s.Variable != "":
		return "env"
	case len(s.Command) > 0:
		return "command"
	}
	return "store"
}

// Resolver finds values by name.
type Resolver struct {
	Store   Store
	Sources map[string]Source
	// Env is the operator's environment, never a request's.
	Env []string
	// HelperDir is where helpers run. It must not be a directory that requests
	// can write, since helpers load settings from theirs.
	HelperDir string
}

// Names lists the secrets that are stored or have another source, sorted.
func (r Resolver) Names() ([]string, error) {
	names, err := r.Store.Names()
	for name, source := range r.Sources {
		if !source.Stored() {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names), err
}

// Check reports a secret that Resolve is sure to fail on, so that nobody is
// asked to approve in vain. It reads no file and starts no helper.
func (r Resolver) Check(name string) error {
	if err := CheckName(name); err != nil {
		return err
	}
	switch source := r.Sources[name]; {
	case source.File != "":
		return checkFile(name, source.File)
	case source.Variable != "":
		value, found := environ.List(r.Env).Lookup(source.Variable)
		if !found {
			return fmt.Errorf("secret %s %w: guardexec was launched without the variable %s", name, ErrMissing, source.Variable)
		}
		return checkValue(name, value)
	case len(source.Command) > 0:
		_, err := r.findHelper(name, source.Command[0])
		return err
	}
	err := r.Store.Check(name)
	if errors.Is(err, ErrMissing) {
		return fmt.Errorf("%w; a person can store it with: guardexec secret set %s", err, name)
	}
	return err
}

func checkFile(name, path string) error {
	switch info, err := os.Stat(path); {
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("secret %s %w: %s does not exist", name, ErrMissing, path)
	case err != nil:
		return fmt.Errorf("secret %s: %w", name, err)
	case info.Mode().IsRegular() && info.Size() == 0:
		return fmt.Errorf("secret %s is empty: there is nothing in %s", name, path)
	}
	return nil
}

// Resolve returns the value of every name, or an error and none.
func (r Resolver) Resolve(ctx context.Context, names []string) ([]Secret, error) {
	var resolved []Secret
	for _, name := range names {
		if err := r.Check(name); err != nil {
			return nil, err
		}
		value, err := r.read(ctx, name)
		if err == nil {
			err = checkValue(name, value)
		}
		if err != nil {
			return nil, err
		}
		resolved = append(resolved, Secret{Name: name, Value: value})
	}
	return resolved, nil
}

func (r Resolver) read(ctx context.Context, name string) (string, error) {
	switch source := r.Sources[name]; {
	case source.File != "":
		text, err := textfile.Read(source.File, MaxValueSize+int64(len("\r\n")))
		if err != nil {
			return "", fmt.Errorf("secret %s: %w", name, err)
		}
		return FromText(text), nil
	case source.Variable != "":
		return environ.List(r.Env).Get(source.Variable), nil
	case len(source.Command) > 0:
		return r.askHelper(ctx, name, source)
	}
	return r.Store.get(name)
}
