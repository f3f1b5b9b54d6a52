// Package policy holds what a policy is asked and what it answers: the Input,
// and the Decision with its findings. It evaluates nothing, so it links no OPA.
// The built-in rules are in the folder rego.
package policy
