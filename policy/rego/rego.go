// Package rego holds the built-in policy, the helper library for team
// policies and the JSON Schema of the input.
//
// Many rules start with a line such as `command.writes[0]`, which says that the list
// is not empty. In that form, unlike `!= []`, OPA's index can pass over the rule.
//
// After editing a rule, run `go generate ./internal/rules/ruleset`.
package rego

import "embed"

// Builtin is the built-in layer: its rules, their tests and their data.
//
//go:embed *.rego */data.json
var Builtin embed.FS

// Library is the package data.guardexec.lib, which every layer can import.
//
//go:embed lib/lib.rego
var Library string

// Schema is the JSON Schema of the input.
//
//go:embed input.schema.json
var Schema string
