package spec

import "strings"

// readJq finds the environment in a filter. Nothing else in jq reaches outside.
func readJq(r *run) {
	operands := r.Operands
	if len(operands) == 0 {
		return
	}
	filter := operands[0]
	if r.has("--from-file") {
		r.touch(filter, Reads, false)
		filter.Text, _ = r.content(filter)
	}
	r.readFilter(filter)
	if !r.has("--args", "--jsonargs") {
		r.assign(string(Reads), operands[1:]...)
	}
}

// readYq covers both programs of that name: the wrapper of jq, and the one
// with its own language, whose expression is optional.
func readYq(r *run) {
	operands := r.Operands
	if len(operands) > 0 && matchWord("e,eval,ea,eval-all", operands[0].Text) > 0 {
		operands = operands[1:]
	}
	filters := r.values("--expression")
	for _, file := range r.values("--from-file") {
		text, _ := r.content(file)
		filters = append(filters, file.with(text))
	}
	if len(filters) == 0 && len(operands) > 0 && !r.exists(operands[0].Text) &&
		(len(operands) > 1 || !strings.Contains(operands[0].Text, "/") || strings.ContainsAny(operands[0].Text, "(| ")) {
		filters, operands = operands[:1], operands[1:]
	}
	for _, filter := range filters {
		r.readFilter(filter)
	}
	r.assign(string(Reads), operands...)
	if r.has("--inplace") {
		r.assign(string(Writes), operands...)
	}
}

func (r *run) readFilter(filter Arg) {
	for _, call := range filterCalls(filter.Text) {
		switch call.name {
		case "env", "$ENV", "strenv":
			r.expand(filter.with(call.subject))
		case "envsubst":
			r.add(DumpsEnvironment)
		case "eval", "system":
			r.add(RunsCode)
		default:
			r.touch(filter.with(call.subject), Reads, false)
		}
	}
}

// filterCall is a use of the environment or of a file. Its subject may be a Hole.
type filterCall struct{ name, subject string }

func filterCalls(filter string) []filterCall {
	const reaching = "env,$ENV,strenv,envsubst,eval,system,load,load_*,strload"
	var calls []filterCall
	var resume []int // the depth at which each open \( returns to its string
	depth, inString := 0, false
	mentionsEnv := strings.Contains(strings.ToLower(filter), "env")
	for i := 0; i < len(filter); i++ {
		switch c := filter[i]; {
		case inString && c == '\\':
			if i++; strings.HasPrefix(filter[i:], "(") {
				resume, depth, inString = append(resume, depth), depth+1, false
			}
		case c == '"':
			inString = !inString
		case inString:
		case c == '#':
			// Versions differ on whether a backslash or CR changes where a comment ends.
			end := i + spanUntil(filter[i:], "\n")
			if strings.ContainsAny(filter[i:end], "\\\r") && mentionsEnv {
				return append(calls, filterCall{"env", Hole})
			}
			i = end
		case c == '(':
			depth++
		case c == ')':
			if depth--; len(resume) > 0 && resume[len(resume)-1] == depth {
				resume, inString = resume[:len(resume)-1], true
			}
		case isWordByte(c) || c == '$' || c == '.' && i+1 < len(filter) && isWordByte(filter[i+1]):
			end := i + 1 + spanOf(filter[i+1:], isWordByte)
			if name := filter[i:end]; matchWord(reaching, name) > 0 && !strings.HasPrefix(filter[end:], ":") {
				calls = append(calls, filterCall{name, callSubject(filter[end:])})
			}
			i = end - 1
		}
	}
	return calls
}

// callSubject reads .NAME, (NAME), ("name") or ["NAME"].
func callSubject(rest string) string {
	if name, found := strings.CutPrefix(rest, "."); found && spanOf(name, isWordByte) > 0 {
		return name[:spanOf(name, isWordByte)]
	}
	rest = rest[:min(len(rest), 1024)]
	for _, pair := range [][2]string{{`("`, `")`}, {`["`, `"]`}, {"(", ")"}} {
		inside, opened := strings.CutPrefix(rest, pair[0])
		inside, _, closed := strings.Cut(inside, pair[1])
		plain := pair[0] != "(" && !strings.ContainsAny(inside, `"\`) || spanOf(inside, isWordByte) == len(inside)
		if opened && closed && plain && inside != "" {
			return inside
		}
	}
	return Hole
}
