package spec

import "strings"

func readTar(r *run) {
	creates := r.has("--create", "--append", "--update", "--concatenate")
	for _, archive := range r.values("--file") {
		r.touchArchive(archive, creates || r.has("--delete"))
	}
	for _, action := range r.values("--checkpoint-action") {
		if command, found := strings.CutPrefix(action.Text, "exec="); found || !action.known() {
			r.startShell(action.with(command))
		}
	}
	dirs := r.values("--directory", "--one-top-level")
	if len(dirs) == 0 {
		dirs = []Arg{literal(".")}
	}
	switch {
	case creates:
		r.readMembers(dirs)
	case r.has("--extract") && !r.has("--to-stdout", "--to-command"):
		r.assign(string(Writes), dirs...)
		if r.has("--absolute-names") {
			r.touch(literal("/"), Writes, false)
		}
		r.assign(string(Writes), r.members(dirs)...)
	}
}

// touchArchive knows that GNU tar takes host:file for an archive on that host.
func (r *run) touchArchive(archive Arg, writes bool) {
	switch {
	case isRemotePath(archive.Text) && !r.has("--force-local"):
		r.addHost(archive)
		if r.add(Network); writes {
			r.add(Uploads)
		}
	case writes:
		r.touch(archive, Writes, false)
	default:
		r.touch(archive, Reads, false)
	}
}

func (r *run) readMembers(dirs []Arg) {
	members := r.members(dirs)
	if r.has("--files-from") {
		members = append(members, unknownArgs())
	}
	r.assign("reads-tree", members...)
	if r.has("--remove-files") {
		r.assign("deletes-tree", members...)
	}
}

// members places each operand in the directory of the last -C before it.
func (r *run) members(dirs []Arg) []Arg {
	members := make([]Arg, len(r.Operands))
	for i, member := range r.Operands {
		dir := literal(".")
		for _, candidate := range dirs[:min(len(dirs), maxPaths)] {
			if candidate.Index < member.Index {
				dir = candidate
			}
		}
		if members[i] = member; dir.Text != "." && !strings.HasPrefix(member.Text, "/") {
			members[i] = dir.with(strings.TrimSuffix(dir.Text, "/") + "/" + member.Text)
		}
	}
	return members
}
