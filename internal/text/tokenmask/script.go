package tokenmask

import (
	"path"
	"slices"
	"strings"
	"sync"

	"mvdan.cc/sh/v3/syntax"
)

const (
	// maxParsed is the longest text that is parsed. A longer one is only scanned.
	maxParsed = 256 << 10
	maxDepth  = 4
)

// secrets is what was found in a text.
type secrets struct {
	spans []span
	// values holds each as a program gets it, and as inner scripts spell it.
	values []string
	// onStdin is set if a command reads one from an input that is not in the text.
	onStdin bool
}

// script finds the credentials in shell text by its words, which tell where a
// password ends whatever is in it.
type script struct {
	secrets
	source   string
	depth    int
	runsData func() bool
	expanded func() variables
	// assigned holds the values of the variables, and carriers those expanded inside a credential.
	assigned map[string][]word
	carriers []string
	// feeds holds the first statement of the pipeline that leads to another.
	feeds     map[*syntax.Stmt]*syntax.Stmt
	functions []string
}

// inScript finds nothing in the part of a text that does not parse.
func inScript(source string, depth int) secrets {
	if len(source) > maxParsed || depth > maxDepth {
		return secrets{}
	}
	s := script{source: source, depth: depth, assigned: map[string][]word{}, feeds: map[*syntax.Stmt]*syntax.Stmt{}}
	s.runsData = sync.OnceValue(func() bool { return runsData(source) })
	s.expanded = sync.OnceValue(func() variables { return expandedIn(source) })
	// A statement's heredoc is read only after the statements on its line.
	var statements []*syntax.Stmt
	for statement, err := range syntax.NewParser().StmtsSeq(strings.NewReader(source)) {
		if err == nil {
			statements = append(statements, statement)
		}
	}
	for _, statement := range statements {
		syntax.Walk(statement, s.visit)
	}
	for i := 0; i < len(s.carriers); i++ { // hiding one can add more
		for _, value := range s.assigned[s.carriers[i]] {
			s.hide(value)
		}
	}
	return s.secrets
}

func (s *script) visit(node syntax.Node) bool {
	switch node := node.(type) {
	case *syntax.FuncDecl:
		if node.Name != nil {
			s.functions = append(s.functions, node.Name.Value)
		}
	case *syntax.BinaryCmd:
		if node.Op == syntax.Pipe || node.Op == syntax.PipeAll {
			s.feeds[node.Y] = firstOf(node.X)
		}
	case *syntax.Assign:
		if node.Name != nil && node.Value != nil {
			s.assignment(node.Name.Value, s.word(node.Value))
		}
	case *syntax.Stmt:
		s.statement(node)
	}
	return true
}

func firstOf(pipeline *syntax.Stmt) *syntax.Stmt {
	for {
		inner, ok := pipeline.Cmd.(*syntax.BinaryCmd)
		if !ok {
			return pipeline
		}
		pipeline = inner.X
	}
}

func (s *script) word(parsed *syntax.Word) word { return wordOf(s.source, parsed, unquoted) }

func (s *script) words(statement *syntax.Stmt) (words []word) {
	if call, ok := statement.Cmd.(*syntax.CallExpr); ok {
		for _, arg := range call.Args {
			words = append(words, s.word(arg))
		}
	}
	return words
}

// documents returns a statement's heredocs and here-strings.
func (s *script) documents(statement *syntax.Stmt) (documents []word) {
	for _, redirect := range statement.Redirs {
		if redirect.Op == syntax.WordHdoc {
			documents = append(documents, s.word(redirect.Word))
		} else if redirect.Hdoc != nil {
			quotes := doubleQuoted
			if delimiter := redirect.Word.Lit(); delimiter == "" || strings.Contains(delimiter, `\`) {
				quotes = singleQuoted
			}
			// The parser counts the closing line as part of the body.
			body := wordOf(s.source, redirect.Hdoc, quotes)
			documents = append(documents, body.slice(0, strings.LastIndexByte(body.text, '\n')+1))
		}
	}
	return documents
}

func (s *script) assignment(name string, value word) {
	if s.runsData() && s.expanded().has(name) {
		return
	}
	s.assigned[name] = append(s.assigned[name], value)
	if holdsCredential(name, value.text) {
		s.hide(value)
	} else {
		s.inData(value)
	}
}

func (s *script) statement(statement *syntax.Stmt) {
	words := s.words(statement)
	if len(words) == 0 {
		return
	}
	call := s.call(words)
	for _, document := range s.documents(statement) {
		if call.runsInput {
			s.inCode(document)
		} else if !s.runsData() {
			s.inData(document)
		}
	}
	if !call.secretInput || call.runsInput {
		return
	}
	inputs := s.documents(statement)
	if feed := s.feeds[statement]; feed != nil {
		inputs = slices.Concat(inputs, s.documents(feed), printed(s.words(feed)))
	}
	s.onStdin = s.onStdin || len(inputs) == 0
	for _, input := range inputs {
		if call.firstLineOnly {
			input = input.slice(0, strings.IndexByte(input.text+"\n", '\n'))
		}
		s.hide(input)
	}
}

// printed returns the words that a command prints, if that is all it does.
func printed(words []word) []word {
	if len(words) < 2 || !slices.Contains(printers, path.Base(words[0].text)) {
		return nil
	}
	name, args := path.Base(words[0].text), words[1:]
	for len(args) > 1 && strings.HasPrefix(args[0].text, "-") && strings.Trim(args[0].text, "-neE") == "" {
		args = args[1:]
	}
	if name == "printf" && len(args) > 1 {
		return args[1:]
	}
	return args
}

// inCode looks into a word that a shell will read.
func (s *script) inCode(code word) {
	inner := inScript(code.text, s.depth+1)
	s.values, s.onStdin = append(s.values, inner.values...), s.onStdin || inner.onStdin
	for _, found := range inner.spans {
		s.hide(code.slice(found.start, found.end))
	}
}

// hide masks a credential, and the values of the variables that it is made of.
func (s *script) hide(secret word) {
	s.spans = append(s.spans, secret.literals()...)
	s.values = append(s.values, strings.FieldsFunc(secret.text, func(r rune) bool { return r == hole || r == '\n' })...)
	for i, from := range secret.from {
		if secret.text[i] != hole {
			continue
		}
		if name := strings.Trim(s.source[from.start:from.end], "${}"); len(s.carriers) < maxLearned && syntax.ValidName(name) && !slices.Contains(s.carriers, name) {
			s.carriers = append(s.carriers, name)
		}
	}
}
