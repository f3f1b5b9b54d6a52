package parse

import (
	"path"
	"slices"
	"strings"

	"github.com/guardexec/guardexec/parse/internal/value"
)

func (in *invocation) runByShebang(file Path, held content) {
	if !held.edited && len(held.texts) == 0 && !slices.ContainsFunc(held.onDisk, func(name string) bool { return !in.disk.Read(name).Binary }) {
		return
	}
	versions, complete := in.versionsOf(file)
	if held.relayed && len(versions) == 0 {
		in.unknownScript(file)
	}
	args := valuesOf(in.words)
	if !in.ByPath {
		args[0] = value.Of(file.Text)
	}
	for _, v := range versions {
		line := readShebang(v.code)
		if in.Code.Source == CodeFile {
			in.Code.Language = line.language()
		}
		switch {
		case line.language() == shellLanguage && line.plain:
			understood := in.Code.Understood
			in.runVersions(file, []version{v}, args, line.program != "bash", line.options)
			if !complete {
				in.unknownScript(file)
			}
			if in.Code.Source != CodeFile {
				in.Code.Understood = understood
			}
		case v.file == "" || line.language() == shellLanguage:
			// The kernel starts whatever the line names, with the line's arguments.
			in.runWords(wordsAt(slices.Concat(line.argv, args), in.at))
		}
	}
}

// A shebang is the first line of a script.
type shebang struct {
	argv    []value.Value
	program string
	// plain is set when it names nothing but a program and simple options.
	plain   bool
	options shellOptions
}

func readShebang(code value.Value) shebang {
	line, _, _ := code.Cut("\n")
	if !strings.HasPrefix(line.Text, "#!") {
		// The shell that finds no such line runs the file itself.
		return shebang{program: "bash", plain: true}
	}
	line = line.From(2).TrimRight(" \t\r")
	line.Text = strings.TrimLeft(strings.ReplaceAll(line.Text, "\t", " "), " ")
	interpreter, argument, _ := line.Cut(" ")
	s := shebang{argv: []value.Value{interpreter}, plain: line.Known()}
	if argument.Text = strings.TrimLeft(argument.Text, " "); argument.Text != "" {
		s.argv = append(s.argv, argument)
	}
	fields := strings.Fields(line.Text)
	if len(fields) == 0 {
		return shebang{program: "bash", plain: true}
	}
	if path.Base(fields[0]) == "env" && len(fields) > 1 {
		if fields = fields[1:]; fields[0] == "-S" && len(fields) > 1 {
			fields = fields[1:]
		}
	}
	s.program = path.Base(fields[0])
	s.options = dialectOf(s.program)
	for _, option := range fields[1:] {
		s.plain = s.plain && option[0] == '-' && strings.Trim(option, "-euxvlfp") == ""
		if strings.Contains(option, "e") {
			s.options |= errexit
		}
		if strings.Contains(option, "x") {
			s.options |= xtrace
		}
	}
	return s
}

func (s shebang) language() string {
	switch name := strings.TrimRight(s.program, "0123456789."); name {
	case "sh", "bash", "dash", "ash", "ksh", "mksh", "zsh":
		return shellLanguage
	default:
		return strings.ReplaceAll(name, value.Mark, "*")
	}
}
