package parse

import (
	"reflect"
	"slices"
	"strings"

	"github.com/guardexec/guardexec/parse/internal/value"
)

// provenance numbers the sources of data, for use in a value.Taint.
type provenance struct {
	sources []dataSource
	byKey   map[string][]int32
	// expanded lists what inherited variables have become.
	expanded []expansion
}

// A dataSource is an inherited variable, a flow or, with neither, a command.
type dataSource struct {
	variable string
	flow     *flow
	origin   Origin
}

func (p *provenance) ofVariable(name string) value.Taint {
	return p.intern("$"+name, dataSource{variable: name})
}

func (p *provenance) ofCommand(origin Origin) value.Taint {
	var key strings.Builder
	key.WriteString(origin.Program)
	for _, path := range origin.Reads {
		key.WriteString(path.Path)
	}
	return p.intern(key.String(), dataSource{origin: origin})
}

func (p *provenance) intern(key string, source dataSource) value.Taint {
	for _, id := range p.byKey[key] {
		if reflect.DeepEqual(p.sources[id], source) {
			return value.Taint{id}
		}
	}
	if p.byKey == nil {
		p.byKey = map[string][]int32{}
	}
	id := int32(len(p.sources)) // maxWork bounds the count
	p.sources, p.byKey[key] = append(p.sources, source), append(p.byKey[key], id)
	return value.Taint{id}
}

// origins returns the commands in a taint.
func (a *analyzer) origins(taint value.Taint) []Origin {
	origins := []Origin{}
	for _, id := range taint {
		if source := a.provenance.sources[id]; source.variable == "" && source.flow == nil {
			origins = append(origins, source.origin)
			a.spend(1 + len(source.origin.Reads))
		}
	}
	return origins
}

// variables returns the names of the inherited variables in a taint.
func (p *provenance) variables(taint value.Taint) []string {
	names := []string{}
	for _, id := range taint {
		if name := p.sources[id].variable; name != "" {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// withoutVariables keeps only the commands in a taint.
func (p *provenance) withoutVariables(taint value.Taint) value.Taint {
	return slices.DeleteFunc(slices.Clone(taint), func(id int32) bool { return p.sources[id].variable != "" })
}
