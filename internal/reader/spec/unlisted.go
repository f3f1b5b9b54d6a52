package spec

import (
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// Words in the name of an unlisted option that tell what its value is for.
const (
	outputWords = "o,out,output,outputs,outfile,outdir,outputfile,outputdir,dest,destination,to,log,logs,logfile,report,reports,dump,save," +
		"write,export,cache,store,junit,junitxml,results,pidfile,tmpdir,temp,tmp,backup"
	serverWords  = "server,endpoint,url,uri,registry,index,mirror,proxy,remote,repo,repository,source,api,apiserver,address,addr,host,hostname"
	hostWords    = "server,endpoint,registry,mirror,proxy,apiserver,address,addr,host,hostname"
	showWords    = "show,print,display,dump,with,include"
	secretWords  = "secret,secrets,password,passwords,token,credentials,sensitive"
	revealWords  = "reveal,decrypt,decrypted,unmask,unmasked,unredacted,showsecret,showsecrets"
	patternWords = "exclude,ignore,skip,omit,grep,pattern,regex,regexp,match,filter,format,message,search,query"
)

// The forms of a server's address that have no scheme.
var (
	hostAndPort = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^([^@/]+@)?[\w-]+(\.[\w-]+)+:\d+(/.*)?$`) })
	hostName    = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^([^@/]+@)?[\w-]+(\.[\w-]+)+(/.*)?$`) })
)

// readUnlistedValues lists the files and servers that unlisted options may name, and the secrets that they may print.
func (r *run) readUnlistedValues() {
	for _, f := range r.flags {
		if f.option != nil || f.guessed {
			continue
		}
		name := f.name
		if f.entry != nil {
			name = f.entry.name()
		}
		words := taskWords(name)
		says := func(names string) bool {
			return slices.ContainsFunc(words, func(word string) bool { return matchWord(names, word) > 0 })
		}
		if !says("no") && (says(revealWords) || says(showWords) && says(secretWords)) {
			r.add(ReadsCredentials)
		}
		values := f.values
		if f.next != nil && (len(f.name) > 2 || r.letterMayTakePath(f.name)) && r.isSpare(*f.next) {
			values = []Arg{*f.next}
		}
		for _, value := range values {
			switch {
			case says(patternWords) && !says(outputWords):
			case strings.Contains(value.Text, "://") && !strings.Contains(value.Text, "file://"):
				if says(serverWords) || f.values != nil && !r.does(ReadOnly) && !r.does(ChangesRepo) {
					r.reach(value)
				}
			case says(serverWords) && hostAndPort().MatchString(value.Text),
				says(hostWords) && hostName().MatchString(value.Text) && !r.exists(value.Text):
				r.reach(value)
			default:
				r.mayTouch(value, says(outputWords) && !says(patternWords+",from"))
			}
		}
	}
}

// letterMayTakePath is narrow, since an unlisted letter is more often a switch before an operand.
func (r *run) letterMayTakePath(name string) bool {
	return r.does(Builds) || r.meaning.Operands == "" && (r.does(Edits) || name == "-o" && r.does(ReadOnly))
}

// isSpare reports whether an argument is an operand that the spec makes nothing of.
func (r *run) isSpare(arg Arg) bool {
	return slices.Contains(r.Operands, arg) && r.Code == nil && len(r.Inner) == 0 &&
		!slices.ContainsFunc(r.Paths, func(use PathUse) bool { return use.Arg.Index == arg.Index && use.Role != Project })
}

// mayTouch lists each path in a value such as html:/srv/report or type=local,dest=/srv/out.
func (r *run) mayTouch(value Arg, output bool) {
	if !strings.Contains(value.Text, "file://") && strings.Contains(value.Text, "://") {
		return
	}
	parts := strings.FieldsFunc(strings.ReplaceAll(value.Text, "file://", ""), func(c rune) bool { return strings.ContainsRune(",=:@", c) })
	for _, part := range parts[:min(len(parts), maxPaths)] {
		path := value.with(r.fixedPath(part).Text)
		switch {
		case strings.HasPrefix(path.Text, Hole) || !strings.Contains(path.Text, "/") && !strings.HasPrefix(path.Text, "."):
		case output && !strings.HasPrefix(path.Text, "//"):
			r.touch(path, Writes, false)
		default:
			// To a service's client, a value with slashes is more often a name than a file to change.
			if !r.does(Queries) {
				r.pointAt(path)
			}
			if !r.does(Builds) && path.known() && (strings.HasPrefix(path.Text, "/") || r.exists(path.Text)) {
				r.touch(path, Reads, false)
			}
		}
	}
}

// reach notes that the program talks to the server in a value, unless that is on this machine.
func (r *run) reach(value Arg) {
	if scheme, _, _ := strings.Cut(value.Text, "://"); matchWord("unix,npipe,fd,file,sqlite*", scheme) > 0 || strings.HasPrefix(value.Text, "/") {
		return
	}
	before := len(r.Hosts)
	if r.addHost(value); len(r.Hosts) == before {
		return
	}
	host := r.Hosts[before]
	if address, err := netip.ParseAddr(host); host != "localhost" && (err != nil || !address.IsLoopback() && !address.IsUnspecified()) {
		r.add(Network)
	}
}

// excusesTooMuch reports whether a rule would make a harmful command harmless
// for the sake of one flag, although another is not understood. Programs differ
// on which of two modes wins, and some do both.
func (r *run) excusesTooMuch(rule rule) bool {
	if !slices.Contains([]Effect{ReadOnly, Queries}, Effect(rule.Effects)) ||
		len(r.Effects) > 0 && !slices.ContainsFunc(r.Effects, func(e Effect) bool { return e == Edits || !everyday(e) }) {
		return false
	}
	tests := slices.Concat(rule.condition...)
	names := func(f flag) bool {
		return slices.ContainsFunc(tests, func(t test) bool { return !t.negated && f.is(t.subject) })
	}
	return slices.ContainsFunc(r.flags, names) && slices.ContainsFunc(r.flags, func(f flag) bool {
		return !f.outer && !names(f) && (f.option == nil || len(f.option.names) == 0 && !strings.HasPrefix(f.name, "--no-"))
	})
}
