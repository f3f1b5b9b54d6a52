package spec

import (
	"path"
	"slices"
	"strings"
)

// readCurl lists the files that curl and wget send, fetch and save.
func readCurl(r *run) {
	for _, value := range r.values("--form", "--data-urlencode", "--url-query", "--variable") {
		// name=@file, name=<file and name@file, perhaps followed by ;type=...
		if at := strings.IndexAny(value.Text, "@<"); at >= 0 && !strings.Contains(strings.TrimSuffix(value.Text[:at], "="), "=") {
			file, _, _ := strings.Cut(value.Text[at+1:], ";")
			r.touch(value.with(strings.Trim(file, `"`)), Input, false)
		}
	}
	dir, inDir := r.value("--output-dir", "--directory-prefix")
	save := func(file Arg) {
		if inDir && file.Text != "-" {
			file = entryOf(dir, file, true)
		}
		r.touch(file, Writes, false)
	}
	for _, file := range r.values("--output") {
		save(file)
	}
	usesName := r.has("--remote-name") || r.call.Program != "curl" && !r.has("--output-document", "--spider")
	for _, url := range slices.Concat(r.Operands, r.values("--url")) {
		if file, local := strings.CutPrefix(url.Text, "file://"); local {
			r.touch(url.with(strings.TrimPrefix(file, "localhost")), Reads, false)
		} else {
			r.addHost(url)
		}
		if usesName {
			save(url.with(savedName(url.Text)))
		}
	}
}

func savedName(url string) string {
	if _, rest, found := strings.Cut(url, "://"); found {
		url = rest
	}
	url = url[:spanUntil(url, "?#")]
	if !strings.Contains(url, "/") && !strings.Contains(url, Hole) || strings.HasSuffix(url, "/") {
		return "index.html"
	}
	return path.Base(url)
}

// readSSH finds the commands in -o, and the shell that reads standard input.
func readSSH(r *run) {
	r.readSSHOptions()
	if len(r.Operands) == 1 && !r.has("-N", "-W", "-G", "-O") {
		r.start([]Arg{literal("sh")})
	}
}

func (r *run) readSSHOptions() {
	remote := r.inner.Remote
	for _, option := range r.values("-o") {
		text := strings.TrimSpace(option.Text)
		key := text[:spanUntil(text, "= \t")]
		value := option.with(strings.TrimLeft(text[len(key):], "= \t"))
		switch key = strings.ToLower(key); {
		case matchWord("proxycommand,localcommand,knownhostscommand", key) > 0 && value.Text != "none":
			r.inner.Remote = ""
			r.startShell(value)
			r.inner.Remote = remote
		case key == "remotecommand":
			r.startShell(value)
		case matchWord("pkcs11provider,securitykeyprovider,xauthlocation,include", key) > 0 || strings.Contains(key, Hole):
			r.add(RunsCode)
		}
	}
}

// isRemotePath recognises host:path, where no slash precedes the colon.
func isRemotePath(text string) bool {
	colon := strings.Index(text, ":")
	return colon > 0 && !strings.Contains(text[:colon], "/")
}

// readRemoteCopy reads scp and rsync, for which either side may be a host.
func readRemoteCopy(r *run) {
	if r.call.Program == "scp" {
		r.readSSHOptions()
	}
	if len(r.Operands) == 0 {
		return
	}
	last := len(r.Operands) - 1
	target, recursive := r.Operands[last], r.has("--recursive", "--archive", "-r")
	for i, operand := range r.Operands {
		if isRemotePath(operand.Text) {
			host, _, _ := strings.Cut(strings.Replace(operand.Text, "://", "@", 1), ":")
			r.addHost(operand.with(host))
			r.add(Network, direction(i == last && last > 0))
		} else if strings.HasPrefix(operand.Text, Hole) {
			r.unknown("argument", operand, "it could name another host")
		}
	}
	for _, source := range r.Operands[:last] {
		r.copyTo(source, target, recursive)
	}
	deletes := slices.ContainsFunc(r.flags, func(f flag) bool { return strings.HasPrefix(f.name, "--del") && f.name != "--delay-updates" })
	if deletes && isRemotePath(target.Text) {
		r.add(DiscardsWork)
	} else if deletes && last > 0 {
		r.touch(target, Deletes, true)
	}
	if r.has("--dry-run") && !r.does(Network) {
		r.Effects = []Effect{DryRun}
		r.distrustDryRun(condition{{{subject: "--dry-run"}}})
	}
}

func direction(outward bool) Effect {
	if outward {
		return Uploads
	}
	return Downloads
}

func (r *run) copyTo(source, target Arg, recursive bool) {
	use := PathUse{Arg: target, Role: Writes, Recursive: recursive}
	name := source
	if isRemotePath(source.Text) {
		name = source.with(source.Text[strings.LastIndex(source.Text, ":")+1:])
	} else {
		use.CopyOf = &source
		r.touch(source, Reads, recursive)
		if r.has("--remove-source-files") {
			r.touch(source, Deletes, recursive)
		}
	}
	if isRemotePath(target.Text) {
		return
	}
	if !strings.HasSuffix(source.Text, "/") && (len(r.Operands) > 2 || r.isDirectory(target)) {
		use.Arg = entryOf(target, name, false)
	}
	r.Paths = append(r.Paths, use)
}

// readSocat reads the two addresses that socat joins.
func readSocat(r *run) {
	executes := false
	for _, operand := range r.Operands {
		for address := range strings.SplitSeq(operand.Text, "!!") {
			address, _, _ = strings.Cut(address, ",")
			kind, parameter, _ := strings.Cut(address, ":")
			switch kind = strings.ToLower(kind); {
			case matchWord("exec,system,shell", kind) > 0:
				executes = true
				r.startShell(operand.with(strings.Trim(parameter, `'"`)))
			case matchWord("*-l,*-listen,*-recv,*-recvfrom,*-server", kind) > 0:
				r.add(Listens)
			case matchWord("tcp*,udp*,sctp*,dccp*,openssl*,ssl,dtls*,socks*,proxy*,ip*", kind) > 0:
				r.addHost(operand.with(parameter))
			case matchWord("file,open,gopen,create,creat,pipe", kind) > 0:
				r.assign("reads+writes", operand.with(parameter))
			case strings.Contains(kind, "/"):
				r.assign("reads+writes", operand.with(address))
			}
		}
	}
	if executes && (len(r.Hosts) > 0 || r.does(Listens)) {
		r.add(RemoteShell)
	}
}
