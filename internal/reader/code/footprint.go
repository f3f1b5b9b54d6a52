// Package code works out what a short program would do, without running it.
//
// A language is a parser that yields this package's tree, and a vocabulary. The
// order of statements is ignored: a variable stands for all that it is ever
// given. What can act, such as a module or open, is followed by name, and may not
// get into a value that is not followed. So such values are plain data, and only
// listed methods are called on them. Anything else leaves a doubt.
//
// Paths and commands are followed through variables, lists, loops and functions; one
// that comes from data cannot be known. A copy, move, mkdir or plain download is listed
// as the cp, mv, mkdir or curl that does the same.
package code

// These bytes stand for the unknown parts of a text, in source code too.
const (
	AnyText   = "\x00"
	AnyNumber = "\x01"
	AnyEntry  = "\x02" // what the wildcard * matches
	AnyDepth  = "\x03" // what the wildcard ** matches
	AnyWord   = "\x04" // part of a file's name
	Holes     = AnyText + AnyNumber + AnyEntry + AnyDepth + AnyWord
)

// Footprint is what code may do. Its texts may hold Holes.
type Footprint struct {
	Files  []File
	Starts []Start
	// Variables names the environment variables that it reads.
	Variables []string
	// Imports lists the modules of the vocabulary that it loads, and Search the
	// directories that it adds to where modules are sought.
	Imports, Search []string
	// RunsProject is set when it loads the project's own code.
	RunsProject bool
	// Doubt names the first thing that was not understood. If it is empty, the
	// code does nothing but what is listed.
	Doubt string
}

// Use is what is done to a file.
type Use int

// The uses of files.
const (
	Read Use = iota
	Write
	Delete
	DeleteTree
)

// File is one use of a path.
type File struct {
	Path string
	Use  Use
}

// Start is a program that the code starts, or one that does the same as a call
// in it: either Argv or Shell text. Dir is empty for the code's own directory.
type Start struct {
	Argv       []string
	Shell, Dir string
}

// Setting is where code runs. Its texts may hold Holes.
type Setting struct {
	// Dir is absolute. File is the script's path, or empty for inline code.
	Dir, File string
	// Args is the argument list as the code sees it.
	Args []string
	// PrintsResult is set when the value of the code is printed, as by node -p.
	PrintsResult bool
	// Getenv returns a variable's value.
	Getenv func(name string) string
	// IsProject reports whether a module is the project's own code. It is also
	// sought in the directories of search.
	IsProject func(module string, search []string) bool
}
