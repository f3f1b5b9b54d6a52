// Package soak holds the fault tests: many callers on one machine while processes are
// killed and the disk fills, and a team on a cluster while its leaders are killed and
// its members restored or removed. They are short unless run with -full, as make soak does.
package soak
