// Package parse turns command text into facts: every command that can run,
// what it reads, writes and does, and what cannot be known.
//
// It passes no judgement and starts no process. It reads the file system to
// resolve links and globs and to follow shell scripts.
package parse
