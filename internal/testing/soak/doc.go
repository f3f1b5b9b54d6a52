// Package soak holds the fault test: many callers at once, while processes are
// killed and the disk fills. It is short unless run with -full, as make soak does.
package soak
