package parse

import (
	"strconv"
	"strings"

	"github.com/guardexec/guardexec/parse/internal/value"
	"mvdan.cc/sh/v3/syntax"
)

// arithmetic follows an expression for what it runs and assigns. The result
// is known only for a plain number.
func (r *run) arithmetic(expr syntax.ArithmExpr) value.Value {
	result := value.Unknown("…", value.Number)
	if !r.spend(1) {
		return result
	}
	switch expr := expr.(type) {
	case *syntax.Word:
		return r.evaluate(r.text(expr), r.src.extentOf(expr))
	case *syntax.ParenArithm:
		return r.arithmetic(expr.X)
	case *syntax.UnaryArithm:
		operand := r.arithmetic(expr.X)
		if n, known := number(operand); known && expr.Op == syntax.Minus {
			return value.Of(strconv.Itoa(-n))
		}
		if expr.Op == syntax.Inc || expr.Op == syntax.Dec {
			r.assignNumber(expr.X)
		}
		return result.With(operand.Taint)
	case *syntax.BinaryArithm:
		if expr.Op != syntax.Assgn {
			result = result.With(r.arithmetic(expr.X).Taint)
		}
		before := r.state
		result = result.With(r.arithmetic(expr.Y).Taint)
		switch op := expr.Op.String(); op {
		case "&&", "||", "?":
			r.state = r.join(before, r.state)
		case "==", "!=", "<=", ">=":
		default:
			if strings.HasSuffix(op, "=") {
				r.assignNumber(expr.X)
			}
		}
	}
	return result
}

func (r *run) assignNumber(target syntax.ArithmExpr) {
	w, ok := target.(*syntax.Word)
	if !ok {
		return
	}
	at := r.src.extentOf(w)
	if element, ok := w.Parts[0].(*syntax.ParamExp); ok && !element.Dollar.IsValid() && element.Index != nil {
		r.setElement(element.Param.Value, r.subscript(element.Param.Value, element.Index), value.Unknown("…", value.Number), at)
	} else if name := r.text(w).Text; r.plainName(name, at) {
		r.set(name, value.Unknown("$"+name, value.Number), at)
	}
}

// evaluate checks text that bash evaluates as an expression. A name in it
// stands for its variable's text, and a subscript there can run commands.
func (r *run) evaluate(v value.Value, at extent) value.Value {
	if r.isArithmetic(v, 0) {
		if syntax.ValidName(v.Text) {
			if bindings := r.lookup(r.state, v.Text).bindings; len(bindings) == 1 && len(bindings[0].values) == 1 {
				v = bindings[0].values[0]
			}
		}
		if _, known := number(v); known {
			return v
		}
	} else {
		r.notFollowed(at, "bash evaluates this text as arithmetic, which can run commands; use plain names and numbers, or compare with [ ]")
	}
	return value.Unknown("…", value.Number).With(v.Taint)
}

// isArithmetic reports whether v holds only numbers, operators that assign
// nothing, and names of variables of which the same is true.
func (r *run) isArithmetic(v value.Value, depth int) bool {
	const maxDepth, operators = 4, " \t\n+-*/%()<>!&|^~?:,#."
	for _, h := range v.Holes {
		if h.Traits&value.Odd != 0 && !h.Inherited {
			return false
		}
	}
	if depth > maxDepth || !r.spend(1+len(v.Text)/bytesPerUnit) {
		return false
	}
	for token := range strings.FieldsFuncSeq(v.Text, func(c rune) bool { return strings.ContainsRune(operators, c) }) {
		digits := strings.ReplaceAll(token, value.Mark, "0")
		if !syntax.ValidName("_" + digits) {
			return false
		}
		if !syntax.ValidName(digits) {
			continue
		}
		if digits != token {
			return false
		}
		for _, b := range r.lookup(r.state, token).bindings {
			for _, inner := range b.values {
				if !r.isArithmetic(inner, depth+1) {
					return false
				}
			}
		}
	}
	return true
}

func (c *command) let(clause *syntax.LetClause) {
	for _, expr := range clause.Exprs {
		if w, ok := expr.(*syntax.Word); ok {
			c.letText(c.text(w))
		} else {
			c.arithmetic(expr)
		}
	}
}

// letText evaluates a quoted argument of let, which may start with an assignment.
func (c *command) letText(v value.Value) {
	target, rest, assigns := v.Cut("=")
	name := strings.Trim(target.Text, " +-*/%")
	if !syntax.ValidName(name) || strings.HasPrefix(rest.Text, "=") || !assigns && name == strings.TrimSpace(v.Text) {
		c.evaluate(v, c.at)
		return
	}
	c.evaluate(target, c.at)
	c.evaluate(rest, c.at)
	c.set(name, value.Unknown("$"+name, value.Number), c.at)
}
