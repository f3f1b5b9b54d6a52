// Package rules turns the facts about a request into a verdict, with Rego.
//
// Deny beats ask, ask beats allow, and a command that nothing allows asks.
// The request gets the strictest verdict of its parts.
package rules
