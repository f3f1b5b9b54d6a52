package ruleset

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/open-policy-agent/opa/v1/ast"
)

// Problems is the error of a layer that does not load.
type Problems []Problem

func (ps Problems) Error() string {
	lines := make([]string, len(ps))
	for i, p := range ps {
		lines[i] = p.Error()
	}
	return strings.Join(lines, "\n")
}

// Add records a problem at a place in a module.
func (ps *Problems) Add(at *ast.Location, format string, args ...any) {
	problem := Problem{Message: fmt.Sprintf(format, args...)}
	if at != nil {
		problem.File, problem.Line = at.File, at.Row
	}
	*ps = append(*ps, problem)
}

// Sorted returns the problems in file and line order, without repeats.
func (ps Problems) Sorted() Problems {
	slices.SortFunc(ps, func(a, b Problem) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Message, b.Message))
	})
	return slices.Compact(ps)
}

// AddError records an error of OPA's parser or compiler. One with no place of
// its own is put down to file.
func (ps *Problems) AddError(file string, err error) {
	var list ast.Errors
	if !errors.As(err, &list) {
		*ps = append(*ps, Problem{File: file, Message: err.Error()})
		return
	}
	for _, e := range list {
		at := e.Location
		if at == nil || at.File == "" {
			at = &ast.Location{File: file}
		}
		ps.Add(at, "%s%s", strings.ReplaceAll(e.Message, locatedPrefix, ""), detail(e))
	}
}

// detail adds what a type error knows about the right spelling.
func detail(e *ast.Error) string {
	switch d := e.Details.(type) {
	case *ast.RefErrInvalidDetail:
		if len(d.OneOf) == 0 {
			return ""
		}
		names := make([]string, len(d.OneOf))
		for i, name := range d.OneOf {
			names[i] = strings.Trim(name.String(), `"`)
		}
		return " (the fields there are " + strings.Join(names, ", ") + ")"
	case *ast.ArgErrDetail, *ast.UnificationErrDetail:
		return " (" + strings.Join(strings.Fields(strings.Join(d.Lines(), "; ")), " ") + ")"
	}
	return ""
}
