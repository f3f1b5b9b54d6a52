package value

import "slices"

// Taint is the sorted set of sources whose data is in a value. The caller
// numbers the sources.
type Taint []int32

// Union returns the sources that are in either set.
func (t Taint) Union(u Taint) Taint {
	if len(u) == 0 || slices.Equal(t, u) {
		return t
	}
	if len(t) == 0 {
		return u
	}
	all := make(Taint, 0, len(t)+len(u))
	for len(t) > 0 && len(u) > 0 {
		next := min(t[0], u[0])
		all = append(all, next)
		if t[0] == next {
			t = t[1:]
		}
		if u[0] == next {
			u = u[1:]
		}
	}
	return append(append(all, t...), u...)
}

// TaintOf returns the sources of all the values.
func TaintOf(values []Value) Taint {
	var t Taint
	for _, v := range values {
		t = t.Union(v.Taint)
	}
	return t
}
