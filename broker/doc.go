// Package broker is the approval protocol: signed requests, signed votes, and
// a client for writing an approval UI.
//
// A UI connects to NATS with an approver's login, makes a [Client], and shows
// what [Client.Watch] reports. To answer, it calls [Entry.Allow],
// [Entry.AllowAlways], [Entry.AllowSimilar] or [Entry.Deny], signs the vote and sends it with
// [Client.Vote].
//
// Nothing that a broker says is proof. The machine that will run a command
// counts the votes itself, with [Roster.Tally] and its own list of approvers.
// All text in a request is the requester's: escape it before showing it.
package broker
