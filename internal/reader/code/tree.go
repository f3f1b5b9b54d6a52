package code

import "fmt"

// Kind says what a Node is, and what its Text and Kids hold.
type Kind int

// The kinds of node. Statements and expressions are not told apart.
const (
	String   Kind = iota // Text is the value
	Number               // Text is the value of a plain whole number, else AnyNumber
	Constant             // Text is "true", "false", or empty for none
	Name                 // Text
	Member               // Kids[0].Text
	Index                // Kids[0][Kids[1]]
	Call                 // the function, then its arguments
	Keyword              // the argument Text=Kids[0]
	Spread               // *Kids[0]
	Template             // the Kids as text, end to end
	Operator             // Text applied to the Kids
	Either               // the value of one of the Kids
	Block                // the Kids in turn, with the value of the last
	Opaque               // a value that is not followed, and may hold the Kids
	List                 // its items
	Record               // Pairs and Spreads
	Pair                 // a key and a value
	Element              // an item of Kids[0]
	Assign               // the target Kids[0] gets Kids[1]
	Default              // the target Kids[0], which may also get Kids[1]
	Scope                // a Block with the variables Names
	Class                // a Scope whose variables do not hide the outer ones
	Outer                // Kids[0], in the scope around the present one
	Function             // a List of targets and a body, with the variables Names
	Return               // Kids[0]
	Result               // Kids[0], whose value the interpreter prints if it is asked to
	Import               // the module Text
	Refused              // the construct Text, which is not understood, around the Kids
)

// Node is a piece of a program.
type Node struct {
	Kind  Kind
	Text  string
	Kids  []*Node
	Names []string
}

// New returns a node.
func New(kind Kind, text string, kids ...*Node) *Node {
	return &Node{Kind: kind, Text: text, Kids: kids}
}

// NewNumber returns the node for a numeric literal.
func NewNumber(literal string) *Node {
	for i, c := range literal {
		if c < '0' || c > '9' || i == 0 && c == '0' && len(literal) > 1 || i > 14 {
			return New(Number, AnyNumber)
		}
	}
	return New(Number, literal)
}

// Limits on what parsers accept.
const (
	MaxSource  = 256 << 10
	MaxNesting = 200
)

type syntaxError struct{ error }

// Fail abandons the parse that [Parse] runs.
func Fail(format string, args ...any) { panic(syntaxError{fmt.Errorf(format, args...)}) }

// Parse runs a parser that reports errors through [Fail].
func Parse(source string, parser func() *Node) (tree *Node, err error) {
	if len(source) > MaxSource {
		return nil, fmt.Errorf("more than %d KiB of code", MaxSource>>10)
	}
	defer func() {
		if r := recover(); r != nil {
			failure, ok := r.(syntaxError)
			if !ok {
				panic(r)
			}
			tree, err = nil, failure.error
		}
	}()
	return parser(), nil
}
