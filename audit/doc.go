// Package audit keeps the append-only, hash-chained log and verifies it.
//
// A log is a directory of JSON Lines files. Any number of goroutines and
// processes may [Log.Append] to it; a record is on disk when Append returns.
//
// The chain shows that a record was altered, dropped or moved. It cannot show
// that the tail was cut, or that the whole log was written anew: for that,
// keep a checkpoint somewhere else.
package audit
