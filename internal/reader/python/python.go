// Package python reads Python 3 for package code. It accepts the grammar of
// Python 3.11 without match statements, and only ASCII outside strings and comments.
package python

import (
	_ "embed"
	"sync"

	"github.com/guardexec/guardexec/internal/reader/code"
)

//go:embed vocabulary.toml
var vocabulary string

// Language returns the reader of Python.
var Language = sync.OnceValue(func() *code.Language { return code.NewLanguage(parse, vocabulary) })
