package config

import (
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/guardexec/guardexec/secrets"
)

// Secret is a [secrets.NAME] table. With none of File, Env and Command, the
// value is in the store.
type Secret struct {
	// Programs lists the programs that may use the secret without an approval.
	Programs []string `toml:"programs"`
	// Hosts lists where curl may send the secret in a header without an approval: "api.example.com" on any port,
	// "*.example.com" or "localhost:8080".
	Hosts []string `toml:"hosts"`
	// File is a file that holds the value. Policy treats it as guardexec's own. It cannot be guardexec's configuration,
	// state, NATS login or approver key.
	File Path `toml:"file"`
	// Env is a variable of whoever launches guardexec. No command inherits it, whether or not it asks for the secret.
	Env string `toml:"env"`
	// Command is the argv of a helper whose stdout is the value. It runs in /, with the launch environment and no stdin or
	// terminal. Its stderr is dropped, since it could quote the value.
	Command []string `toml:"command"`
	// Timeout is how long the helper has before its process group is killed, by default "30s".
	Timeout Duration `toml:"timeout"`
}

const boundHost = `^((\*\.[a-z0-9-]+\.)?[a-z0-9-]+(\.[a-z0-9-]+)*|\[[0-9a-f:]+\])(:[0-9]{1,5})?$`

// SecretsDir is the directory of the encrypted store.
func (d Dirs) SecretsDir() string { return filepath.Join(d.State, "secrets") }

func validateSecrets(tables map[string]Secret) error {
	for _, name := range slices.Sorted(maps.Keys(tables)) {
		key := "secrets." + name
		if err := secrets.CheckName(name); err != nil {
			return invalid(key, "is wrong: %v", err)
		}
		if err := tables[name].validate(key); err != nil {
			return err
		}
	}
	return nil
}

func (s Secret) validate(key string) error {
	hasFile, hasEnv, hasCommand := s.File != "", s.Env != "", s.Command != nil
	switch {
	case hasFile && hasEnv, hasFile && hasCommand, hasEnv && hasCommand:
		return invalid(key, "has more than one of file, env and command")
	case hasCommand && (len(s.Command) == 0 || s.Command[0] == ""):
		return invalid(key+".command", "names no program")
	case s.Timeout != 0 && !hasCommand:
		return invalid(key+".timeout", "applies only to a command")
	case strings.ContainsAny(s.Env, "=$ "):
		return invalid(key+".env", "must be the bare name of a variable")
	}
	for _, program := range s.Programs {
		if program == "" || strings.ContainsAny(program, " \t") {
			return invalid(key+".programs", "has %q, which is not a program's name", program)
		}
	}
	for _, host := range s.Hosts {
		if !regexp.MustCompile(boundHost).MatchString(host) {
			return invalid(key+".hosts", "has %q; write a host in lower case, as api.example.com, *.example.com or localhost:8080", host)
		}
	}
	return nil
}
