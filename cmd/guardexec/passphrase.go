package main

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/guardexec/guardexec/internal/approval/identity"
	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/rules/bundle"
	"github.com/guardexec/guardexec/internal/text/safetext"
	"github.com/guardexec/guardexec/internal/text/textfile"
)

// keyFlags say which key signs, and how it is unlocked.
type keyFlags struct{ file, passphraseFile string }

func addKeyFlags(cmd *cobra.Command) *keyFlags {
	flags := &keyFlags{}
	cmd.Flags().StringVar(&flags.file, "key", "", "`file` with the approver's private key (default: your own)")
	cmd.Flags().StringVar(&flags.passphraseFile, "passphrase-file", "", "read the key's passphrase from this `file`, not the terminal; - is stdin")
	return flags
}

// personalConfig loads the configuration for a command that only a person may give,
// with the approvers of the newest bundle.
func (a *app) personalConfig() (*config.Config, error) {
	if err := a.refuseIfGuarded(); err != nil {
		return nil, err
	}
	settings, err := a.freshConfig()
	if err != nil || !settings.Policy.Bundled() {
		return settings, err
	}
	return bundle.LoadConfig(context.Background(), settings.Dirs) // it sets its own deadlines
}

// approverKey returns the key to sign with, asking for its passphrase if it has one.
func (a *app) approverKey(settings *config.Config, flags *keyFlags) (ed25519.PrivateKey, error) {
	passphrase := func(path string) ([]byte, error) {
		return a.readPassphrase(flags.passphraseFile, "Passphrase of "+path)
	}
	if flags.file != "" {
		return identity.Load(flags.file, passphrase)
	}
	return identity.ApproverKey(settings, passphrase)
}

// readPassphrase takes the first line of a file, or asks on the terminal.
func (a *app) readPassphrase(file, prompt string) ([]byte, error) {
	const limit = 4096
	if file == "" {
		return askHidden(prompt)
	}
	source := a.stdin
	if file != "-" {
		var err error
		if source, err = os.Open(file); err != nil {
			return nil, fmt.Errorf("reading the passphrase: %w", err)
		}
		defer source.Close()
	}
	data, err := io.ReadAll(io.LimitReader(source, limit))
	line, _, _ := bytes.Cut(textfile.Clean(data), []byte("\n"))
	return line, err
}

func askHidden(prompt string) ([]byte, error) {
	terminal, err := os.OpenFile("/dev/tty", os.O_RDWR, 0)
	if err != nil {
		return nil, errors.New("a passphrase is needed, and there is no terminal to ask on; use one, or give --passphrase-file")
	}
	defer terminal.Close()
	// In raw mode Ctrl-C is a key like any other, so it cannot leave the echo off.
	restore, err := term.MakeRaw(int(terminal.Fd()))
	if err != nil {
		return nil, err
	}
	defer func() { _ = term.Restore(int(terminal.Fd()), restore) }()
	line, err := term.NewTerminal(terminal, "").ReadPassword(safetext.Line(prompt) + ": ")
	if errors.Is(err, io.EOF) {
		return nil, errors.New("no passphrase was given")
	}
	return []byte(line), err
}

// newPassphrase has a typed passphrase repeated.
func (a *app) newPassphrase(file string) ([]byte, error) {
	passphrase, err := a.readPassphrase(file, "New passphrase")
	if err != nil {
		return nil, err
	}
	if len(passphrase) == 0 {
		return nil, errors.New("the passphrase is empty")
	}
	if file != "" {
		return passphrase, nil
	}
	again, err := askHidden("The same again")
	if err == nil && !bytes.Equal(again, passphrase) {
		err = errors.New("the two passphrases differ")
	}
	return passphrase, err
}
