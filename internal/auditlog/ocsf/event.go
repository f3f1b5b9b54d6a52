// Package ocsf turns audit records into events of the Open Cybersecurity Schema
// Framework, which log collectors take without a parser of their own.
package ocsf

import "github.com/guardexec/guardexec/audit"

// Version is that of the schema which the events follow.
const Version = "1.8.0"

// Event is a Process Activity, which has Process, or an Entity Management, which has Entity.
type Event struct {
	CategoryUID  int    `json:"category_uid"`
	ClassUID     int    `json:"class_uid"`
	ActivityID   int    `json:"activity_id"`
	ActivityName string `json:"activity_name,omitempty"`
	TypeUID      int    `json:"type_uid"`
	// Time is in milliseconds since 1970, and so is Duration a number of them.
	Time       int64    `json:"time"`
	Duration   int64    `json:"duration,omitempty"`
	SeverityID int      `json:"severity_id"`
	Message    string   `json:"message"`
	Metadata   Metadata `json:"metadata"`

	ActionID      int     `json:"action_id"`
	DispositionID int     `json:"disposition_id"`
	Policy        *Policy `json:"policy,omitempty"`
	StatusID      int     `json:"status_id,omitempty"`
	StatusCode    string  `json:"status_code,omitempty"`
	StatusDetail  string  `json:"status_detail,omitempty"`

	Actor    Actor    `json:"actor"`
	Device   Device   `json:"device"`
	Process  *Process `json:"process,omitempty"`
	ExitCode *int     `json:"exit_code,omitempty"`
	Entity   *Entity  `json:"entity,omitempty"`

	// Unmapped is the record without what stands above, and without the policy's input.
	Unmapped audit.Record `json:"unmapped"`
}

// Metadata says where an event comes from.
type Metadata struct {
	Version  string   `json:"version"`
	Product  Product  `json:"product"`
	Profiles []string `json:"profiles"`
	// UID is the record's hash, LogName its log's id, and CorrelationUID its request's id.
	UID            string `json:"uid,omitempty"`
	LogName        string `json:"log_name,omitempty"`
	CorrelationUID string `json:"correlation_uid,omitempty"`
	Sequence       uint64 `json:"sequence,omitempty"`
	EventCode      string `json:"event_code,omitempty"`
	IsTruncated    bool   `json:"is_truncated,omitempty"`
}

// Product is the program that exported an event.
type Product struct {
	Name    string `json:"name"`
	Version string `json:"version"`
}

// Policy is the policy that decided. Name is the rule that gave the verdict, if one did.
type Policy struct {
	UID  string `json:"uid,omitempty"`
	Name string `json:"name,omitempty"`
	Desc string `json:"desc,omitempty"`
}

// Actor is who asked.
type Actor struct {
	AppName string   `json:"app_name"`
	User    *User    `json:"user,omitempty"`
	Session *Session `json:"session,omitempty"`
}

// User is an account on the machine.
type User struct {
	Name string `json:"name"`
}

// Session is an agent's session.
type Session struct {
	UID string `json:"uid"`
}

// Device is the machine that wrote the record.
type Device struct {
	TypeID   int    `json:"type_id"`
	Hostname string `json:"hostname"`
}

// Process is a request's command, which may never have run. UID is the request's id.
type Process struct {
	UID              string `json:"uid"`
	CmdLine          string `json:"cmd_line,omitempty"`
	WorkingDirectory string `json:"working_directory,omitempty"`
}

// Entity is the grant, secret, policy or other thing that was changed or read.
type Entity struct {
	Type string `json:"type"`
	Name string `json:"name"`
}
