package code

import "slices"

// Token is what a [Cursor] needs to know of a language's token.
type Token interface {
	// Word returns a name, keyword or operator, and "" for any other token.
	Word() string
	IsEnd() bool
}

// Cursor walks the tokens of a parser that reports errors through [Fail].
type Cursor[T Token] struct {
	// Tokens are those not yet read. The last one is the end.
	Tokens []T
	Depth  int
}

// At reports whether the next token is one of the words.
func (c *Cursor[T]) At(words ...string) bool {
	word := c.Tokens[0].Word()
	return word != "" && slices.Contains(words, word)
}

// Next reads a token, and fails at the end.
func (c *Cursor[T]) Next() T {
	t := c.Tokens[0]
	if t.IsEnd() {
		c.Fail()
	}
	c.Tokens = c.Tokens[1:]
	return t
}

// Take reads the next token if it is one of the words.
func (c *Cursor[T]) Take(words ...string) bool {
	found := c.At(words...)
	if found {
		c.Next()
	}
	return found
}

// Expect reads the word, or fails.
func (c *Cursor[T]) Expect(word string) {
	if !c.Take(word) {
		c.Fail()
	}
}

// Fail gives up at the next token.
func (c *Cursor[T]) Fail() {
	if word := c.Tokens[0].Word(); word != "" {
		Fail("the syntax at %q", word)
	}
	Fail("its syntax")
}

// Nest guards against input that would exhaust the stack.
func (c *Cursor[T]) Nest() (leave func()) {
	if c.Depth++; c.Depth > MaxNesting {
		Fail("nesting deeper than %d", MaxNesting)
	}
	return func() { c.Depth-- }
}
