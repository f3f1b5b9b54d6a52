// Package javascript reads JavaScript, and TypeScript's everyday annotations,
// for package code. It accepts only ASCII outside strings and comments.
package javascript

import (
	_ "embed"
	"sync"

	"github.com/guardexec/guardexec/internal/reader/code"
)

//go:embed vocabulary.toml
var vocabulary string

// Language returns the reader of JavaScript.
var Language = sync.OnceValue(func() *code.Language { return code.NewLanguage(parse, vocabulary) })
