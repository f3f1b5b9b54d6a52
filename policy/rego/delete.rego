# Deleting and moving files.
package guardexec.command

import data.guardexec.paths
import input.command

# What is no longer in its place afterwards. The source of a move is both read and written.
removed contains path if some path in command.deletes

removed contains object.union(moved, {"recursive": true}) if {
	command.program == "mv"
	sources := {path.text | some path in command.reads}
	some moved in command.writes
	moved.text in sources
}

# METADATA
# description: Wiping the root, a home directory or a system directory.
# custom:
#   hint: Name the files or the directory that you mean, inside the workspace or temp.
deny contains {"rule": "delete.wipe", "reason": sprintf("wipes %s", [path.path])} if {
	some path in removed
	wipes(path)
}

wipes(path) if {
	path.recursive
	path.known
	paths.vital(path)
}

wipes(path) if {
	path.zone == "system"
	path.glob
	paths.vital(path)
}

# METADATA
# description: Deleting anything outside the workspace, temp and tool caches.
# custom:
#   hint: Leave files outside the workspace alone, or wait for approval.
ask contains {"rule": "delete.outside", "reason": reason} if {
	command.deletes[0]
	some path in command.deletes
	path.zone in {"home", "system", "other", "remote"}
	not wipes(path)
	reason := sprintf("removes %s, which is outside the workspace", [paths.shown(path)])
}

# METADATA
# description: A recursive or wildcard delete, except of build output, logs, what the session made and things in temp.
# custom:
#   hint: Delete the files that you made by name, or wait for approval. Build output and things in temp are free to delete.
ask contains {"rule": "delete.recursive", "reason": reason} if {
	command.deletes[0]
	some path in command.deletes
	path.zone in {"workspace", "cache"}
	sweeps(path)
	not paths.build_output(path)
	not spare(path)
	reason := sprintf("deletes all of %s, which %s", [path.text, contents(path)])
}

contents(path) := "is not there now, but may be by the time that this runs" if {
	path.known
	path.exists == false
	path.glob == false
	path.created == false
} else := "may hold work"

# A search by name might have matched a worktree, but what it finds was examined.
finds_only_spare(path) if {
	path.known == false
	path.state in {"build-output", "log"}
}

spare(path) if path.state in {"build-output", "log", "session"}

# At the gate, the disk is as the command will find it.
spare(path) if {
	path.state == "absent"
	input.request.intercepted
}

# A script clears its scratch folder before it makes it.
spare(path) if {
	path.state == "absent"
	command.indirect
	some other in input.commands
	other.program == "mkdir"
	some made in other.writes
	startswith(concat("", [made.path, "/"]), concat("", [path.path, "/"]))
}

ask contains {"rule": "delete.recursive", "reason": reason} if {
	some path in removed
	path.zone in {"workspace", "temp"}
	whole_zone(path)
	not wipes(path)
	not finds_only_spare(path)
	reason := sprintf("deletes all of %s, which may hold work", [path.text])
}

# METADATA
# description: Emptying every file that a wildcard or a search finds, except logs, build output and things in temp.
# custom:
#   hint: Name the files that you mean to empty.
ask contains {"rule": "delete.contents", "reason": reason} if {
	command.writes[0]
	empties_files
	some path in command.writes
	path.zone == "workspace"
	path.recursive == false
	sweeps(path)
	not paths.build_output(path)
	not spare(path)
	not endswith(path.path, ".log")
	reason := sprintf("empties all of %s, which may hold work", [path.text])
}

empties_files if command.program in {"", ":", "true", "truncate", "fallocate"}

empties_files if {
	command.program in {"cp", "cat", "dd", "tee", "install"}
	some source in command.reads
	source.path in {"/dev/null", "/dev/zero", "/dev/random", "/dev/urandom"}
}

empties_files if {
	command.program == "tee"
	command.stdin == "closed"
}

empties_files if {
	command.program == "sed"
	some script in command.args
	script in {"d", "1,$d", "s/.*//", "s/.*//g"}
}

sweeps(path) if path.glob

# Each name that find or ls prints, one at a time.
sweeps(path) if {
	path.known == false
	path.zone != "unknown"
	endswith(path.path, "/*")
}

sweeps(path) if {
	path.recursive
	not plain_file(path)
}

plain_file(path) if {
	path.exists
	not path.isDir
	not path.created
}

plain_file(path) if {
	not path.exists
	not path.created
	path.known
	paths.source_file(path)
}

whole_zone(path) if "workspace" in path.contains

# This holds for temp too, where other programs keep their sockets and files.
whole_zone(path) if {
	path.relative in {".", "*"}
	sweeps(path)
}
