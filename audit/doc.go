// Package audit keeps the append-only, hash-chained log and verifies it.
//
// A log is a directory of JSON Lines files. Any number of goroutines and
// processes may [Log.Append] to it; a record is on disk when Append returns.
//
// The chain shows that a record was altered, dropped or moved. It cannot show
// that the tail was cut, or that the whole log was written anew: for that,
// keep a checkpoint somewhere else. A checkpoint is a C2SP signed note of the log's
// id, length and last hash, which is no Merkle root. Its key lies beside the log,
// as does reached.json, which shows a tail that was cut by accident.
//
// A record is at most 720 KiB. A command over 96 KiB goes on in [CommandContinued]
// records. Other texts are cut at 8 KiB and lists at 256 entries, and an input over
// 384 KiB is left out; the record's "cut" names those fields.
package audit
