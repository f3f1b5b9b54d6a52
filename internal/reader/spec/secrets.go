package spec

import (
	_ "embed" // for secrets.toml
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/BurntSushi/toml"
)

//go:embed secrets.toml
var secretsFile string

// SecretUse says where one command of a program takes credentials.
type SecretUse struct {
	// Subcommand lists words that must come in this order, each with its alternatives.
	Subcommand []string `toml:"-"`
	// With lists options of which one must be given, and Without those that must not.
	With    Words `toml:"with"`
	Without Words `toml:"without"`

	// Options take a credential, and Attached ones do so only within the same word.
	Options  Words `toml:"options"`
	Attached Words `toml:"attached"`
	// Users take a user's name, a mark and the password.
	Users Words `toml:"users"`
	// Cookies take cookies, or else a file's name.
	Cookies Words `toml:"cookies"`
	// Assignments take NAME=credential.
	Assignments Words `toml:"assignments"`
	// After lists plain words that a credential follows.
	After Words `toml:"after"`

	// Operand is the place of a credential among the operands, counted from 1.
	Operand     int  `toml:"operand"`
	LastOperand bool `toml:"last-operand"`
	// Pairs is set if the operands are NAME=credential.
	Pairs bool `toml:"pairs"`
	// Valued lists other options whose value is no operand.
	Valued Words `toml:"valued"`
	// UntilOperand is set if the first operand starts another command.
	UntilOperand bool `toml:"until-operand"`

	Stdin bool `toml:"stdin"`
}

// Words is a list that is written with spaces between its items.
type Words []string

// UnmarshalText implements encoding.TextUnmarshaler.
func (w *Words) UnmarshalText(text []byte) error {
	*w = strings.Fields(string(text))
	return nil
}

// SecretUses returns the ways in which a program takes credentials.
func SecretUses(program string) (uses []SecretUse) {
	for _, entry := range secretEntries() {
		if strings.Contains(entry.programs, program) && slices.Contains(strings.Split(entry.programs, "|"), program) {
			use, _ := entry.decode() // a test decodes them all
			uses = append(uses, use)
		}
	}
	return uses
}

// secretEntry is decoded only when its program is met, since every command is looked up.
type secretEntry struct {
	programs string
	decode   func() (SecretUse, error)
}

var secretEntries = sync.OnceValue(func() (entries []secretEntry) {
	for _, text := range strings.Split(secretsFile, "\n[\"")[1:] {
		header, body, _ := strings.Cut(text, "\"]\n")
		programs, subcommand, _ := strings.Cut(header, " ")
		entries = append(entries, secretEntry{programs, sync.OnceValues(func() (SecretUse, error) {
			use := SecretUse{Subcommand: strings.Fields(subcommand)}
			meta, err := toml.Decode(body, &use)
			if err == nil && len(meta.Undecoded()) > 0 {
				err = fmt.Errorf("unknown key %s", meta.Undecoded()[0])
			}
			return use, err
		})})
	}
	return entries
})
