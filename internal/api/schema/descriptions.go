package schema

import "sync"

// descriptions are read by people and, through the MCP tools, by models.
var descriptions = sync.OnceValue(func() map[string]string {
	return map[string]string{
		"Request.command":          "Text for bash. Give this or argv.",
		"Request.argv":             "A program and its arguments, run without a shell. Give this or command.",
		"Request.cwd":              "The working directory, absolute or relative to the workspace. It must lie in the workspace.",
		"Request.workspace":        "Narrows the operator's workspace for this request.",
		"Request.env":              "Variables to add. PATH and variables that load code are refused. For credentials, use secretRefs.",
		"Request.stdin":            "Text for standard input, which is otherwise closed.",
		"Request.secretRefs":       "Names of up to 8 secrets to put in the command's environment. Their values are masked in its output.",
		"Request.timeoutMs":        "End the command after this long. The default is 120000 and the most is 600000, unless the operator has changed them.",
		"Request.idleTimeoutMs":    "End the command after this long without output.",
		"Request.waitMs":           "How long to wait if a person must approve the command. With 0, return at once.",
		"Request.pty":              "Run on a pseudo-terminal, for programs that prompt or insist on one. All output is then in stdout.",
		"Request.background":       "Make the command a job and return its jobId at once. If it needs approval, it starts when approved. Use this instead of & or nohup.",
		"Request.autoBackgroundMs": "Make the command a job if it is still running after this long. With 0, never.",
		"Request.watch":            "Report the lines of a job's output that hold one of these texts.",
		"Request.target":           "Where to run. The default, auto, is what the operator has configured.",
		"Request.node":             "The name of the remote node to run on.",
		"Request.elevated":         "Ask to run outside the sandbox. A person must approve it.",
		"Request.agent":            "The caller's name. It counts only if the operator has set none.",
		"Request.session":          "The caller's session, which owns its jobs and approvals. It counts only if the operator has set none.",
		"Request.description":      "What the command is for, in a few words, for the approver and the audit log.",

		"Decision.verdict":  "Anything but allow keeps the command from running as it stands.",
		"Decision.policy":   "The digest of the policy that decided.",
		"Decision.findings": "The denials, then the asks.",
		"Decision.warnings": "Findings that change no verdict.",
		"Decision.shadow":   "Findings of policy layers that are audited but not enforced.",

		"Finding.rule":      "The rule's id.",
		"Finding.hint":      "What to do instead.",
		"Finding.text":      "The part of the command that the rule objects to.",
		"Finding.span":      "Where that part is in the command, in bytes.",
		"Finding.command":   "The index of the command in the policy's input, or -1 for the whole request.",
		"Finding.source":    "The rule's file and line.",
		"Finding.quorum":    "How many people must approve, if more than one.",
		"Finding.approvers": "The people or groups who may approve, if not any approver.",
		"Finding.grantable": "Whether an allow-always can cover this finding.",

		"Result.id": "The request's id in the audit log.",
		"Result.status": "completed: it ran and exited, with any code. failed: see failure. running: it is a job. " +
			"denied, pending, expired and error: nothing ran; see reason. authorized, only from authorize: the caller may run it.",
		"Result.decision":        "Absent if the request was never judged.",
		"Result.approval":        "Absent if no person was needed.",
		"Result.approvals":       "Every approval and grant that it needed, those at the exec gate too.",
		"Result.cwd":             "Where the command ended, to pass as the next cwd. If that is gone or outside the workspace, a directory inside it.",
		"Result.exitCode":        "Null unless the command came to an end.",
		"Result.exitCodeMeaning": "Explains a code that is no error, such as grep's 1.",
		"Result.signal":          "The signal that ended the command.",
		"Result.failure":         "Empty, or not-found, not-executable, timeout, idle-timeout, signal, aborted, spawn-error or output-masked.",
		"Result.reason":          "Why the command did not run or finish, and what to do next.",
		"Result.truncated":       "Whether the middle of the output was left out.",
		"Result.fullOutputPath":  "The file that holds the whole of truncated output.",
		"Result.jobId":           "Set if the command became a job. With the status pending, the job starts by itself once it is approved.",
		"Result.intercepted":     "The programs that the exec gate refused to start.",

		"Approval.id":          "What a person gives to guardexec approve.",
		"Approval.by":          "The people who decided.",
		"Approval.reason":      "What they said.",
		"Approval.quorum":      "How many people must approve, counting those in by.",
		"Approval.howToAnswer": "While it is pending: how a person approves it.",

		"Event.id":       "The request's id, as in its result.",
		"Event.decision": "Comes with the type decision.",
		"Event.approval": "Comes with the types pending, progress and resolved.",
		"Event.message":  "Comes with the types pending, progress, resolved and warning: what to show a person.",
		"Event.pid":      "Comes with the type started.",
		"Event.stream":   "Comes with the type output.",
		"Event.data":     "Comes with the type output: the next piece of it.",
		"Event.result":   "Comes with the type result, which is always the last event.",
	}
})
