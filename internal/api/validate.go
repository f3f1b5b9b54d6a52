package api

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"
)

// Limits on a request.
const (
	maxCommandBytes  = 1 << 20
	maxStdinBytes    = 16 << 20
	maxSecretRefs    = 8
	maxEnvEntries    = 256
	maxEnvBytes      = 1 << 20
	maxEnvEntryBytes = 128<<10 - 1 // the kernel starts no program with a longer one
	maxLabelBytes    = 4096
	maxMetadata      = 32
	maxWatches       = 64
	maxMilliseconds  = 100 * 365 * 24 * 60 * 60 * 1000
)

// Validate names the first field that is malformed or past a limit.
func (r Request) Validate() error {
	for _, check := range []func() error{r.validateCommand, r.validateEnv, r.validateLabels, r.validateTimes} {
		if err := check(); err != nil {
			return err
		}
	}
	if len(r.Stdin) > maxStdinBytes {
		return fmt.Errorf("stdin is %d bytes, past the limit of 16 MiB; redirect from a file instead", len(r.Stdin))
	}
	if len(r.SecretRefs) > maxSecretRefs {
		return fmt.Errorf("secretRefs has %d names, past the limit of %d", len(r.SecretRefs), maxSecretRefs)
	}
	if !slices.Contains([]string{"", "auto", "host", "sandbox", "node"}, r.Target) {
		return fmt.Errorf("target is %q; it must be auto, host, sandbox or node", r.Target)
	}
	return nil
}

func (r Request) validateCommand() error {
	text := r.Command + strings.Join(r.Argv, " ")
	switch {
	case r.Command != "" && len(r.Argv) > 0:
		return errors.New("the request has both command and argv; give one")
	case len(r.Argv) > 0 && r.Argv[0] == "":
		return errors.New("the program name in argv is empty")
	case strings.TrimSpace(text) == "":
		return errors.New("the command is empty")
	case len(text) > maxCommandBytes:
		return fmt.Errorf("the command is %d bytes, past the limit of 1 MiB; put it in a script", len(text))
	}
	return validateText("the command", text)
}

func (r Request) validateEnv() error {
	if len(r.Env) > maxEnvEntries {
		return fmt.Errorf("env has %d entries, past the limit of %d", len(r.Env), maxEnvEntries)
	}
	size := 0
	for _, name := range slices.Sorted(maps.Keys(r.Env)) {
		if name == "" || strings.ContainsAny(name, "= \t\r\n") {
			return fmt.Errorf("%.100q is not a name for an env entry", name)
		}
		if err := validateText(fmt.Sprintf("the env entry %.100q", name), name+"="+r.Env[name]); err != nil {
			return err
		}
		if length := len(name + "=" + r.Env[name]); length > maxEnvEntryBytes {
			return fmt.Errorf("the env entry %.100q is %d bytes, past the limit of 128 KiB for one entry; use stdin or a file", name, length)
		}
		size += len(name) + len(r.Env[name])
	}
	if size > maxEnvBytes {
		return fmt.Errorf("env is %d bytes, past the limit of 1 MiB", size)
	}
	return nil
}

func (r Request) validateLabels() error {
	if len(r.Watch) > maxWatches {
		return fmt.Errorf("watch has %d entries, past the limit of %d", len(r.Watch), maxWatches)
	}
	if slices.Contains(r.Watch, "") {
		return errors.New("a watch entry is empty")
	}
	type label struct{ field, text string }
	labels := []label{
		{"cwd", r.Cwd}, {"workspace", r.Workspace}, {"target", r.Target}, {"node", r.Node},
		{"agent", r.Agent}, {"session", r.Session}, {"description", r.Description},
	}
	if len(r.Metadata) > maxMetadata {
		return fmt.Errorf("metadata has %d entries, past the limit of %d", len(r.Metadata), maxMetadata)
	}
	for name, text := range r.Metadata {
		labels = append(labels, label{"a metadata entry", name + text})
	}
	for _, text := range r.Watch {
		labels = append(labels, label{"a watch entry", text})
	}
	for _, label := range labels {
		if len(label.text) > maxLabelBytes {
			return fmt.Errorf("%s is %d bytes, past the limit of %d", label.field, len(label.text), maxLabelBytes)
		}
		if err := validateText(label.field, label.text); err != nil {
			return err
		}
	}
	return nil
}

func (r Request) validateTimes() error {
	times := map[string]*int64{
		"timeoutMs": &r.TimeoutMs, "idleTimeoutMs": &r.IdleTimeoutMs, "waitMs": r.WaitMs, "autoBackgroundMs": r.AutoBackgroundMs,
	}
	for field, ms := range times {
		if ms != nil && (*ms < 0 || *ms > maxMilliseconds) {
			return fmt.Errorf("%s is %d; it must be between 0 and %d", field, *ms, int64(maxMilliseconds))
		}
	}
	return nil
}

func validateText(what, text string) error {
	if at := strings.IndexByte(text, 0); at >= 0 {
		return fmt.Errorf("%s has a NUL at byte %d", what, at)
	}
	if !utf8.ValidString(text) {
		return fmt.Errorf("%s has invalid UTF-8", what)
	}
	return nil
}
