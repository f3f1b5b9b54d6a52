package confedit

import (
	"errors"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// SetYAMLItem makes item the member of the list section.name for which isOwn
// holds, or removes that member if item is nil. The other members keep their lines.
func SetYAMLItem[T comparable](text, section, name string, isOwn func(T) bool, item *T) (string, error) {
	list, items, err := yamlList[T](text, section, name)
	if err != nil {
		return "", err
	}
	at := slices.IndexFunc(items, isOwn)
	switch {
	case at < 0 && item == nil, at >= 0 && item != nil && items[at] == *item:
		return text, nil
	case len(items) == 0:
		return SetYAML(text, section, name, []T{*item})
	case list.Style&yaml.FlowStyle != 0 && len(items) == 1 && at == 0:
		if text, err = SetYAML(text, section, name, nil); err != nil {
			return "", err
		}
		return SetYAMLItem(text, section, name, isOwn, item)
	case list.Style&yaml.FlowStyle != 0:
		return "", errLayout
	}
	lines, member := splitLines(text), list.Content[max(at, 0)]
	start := member.Line - 1
	dash := len(lines[start]) - len(strings.TrimLeft(lines[start], " "))
	end, block, wanted := start, "", slices.Clone(items)
	if at >= 0 {
		end, wanted = blockEnd(lines, start, dash+1), slices.Delete(wanted, at, at+1)
	}
	if item != nil {
		if block, err = yamlBlock([]T{*item}, dash); err != nil {
			return "", err
		}
		wanted = slices.Insert(wanted, max(at, 0), *item)
	}
	text = strings.Join(slices.Replace(lines, start, end, strings.ReplaceAll(block, "\n", LineEnd(text))), "")
	if len(wanted) == 0 {
		return removeYAML(text, section, name, true)
	}
	if _, now, err := yamlList[T](text, section, name); err != nil || !reflect.DeepEqual(now, wanted) {
		return "", errLayout
	}
	return text, nil
}

func yamlList[T any](text, section, name string) (list *yaml.Node, items []T, err error) {
	if err := decodeYAML(text, new(tree)); err != nil {
		return nil, nil, err
	}
	key, entries, err := findSection(text, section)
	if key == nil {
		return nil, nil, err
	}
	i := findKey(entries, name)
	if i < 0 {
		return nil, nil, nil
	}
	if list = entries.Content[i+1]; list.Kind == yaml.AliasNode || list.Decode(&items) != nil {
		return nil, nil, errors.New(section + "." + name + " is not a plain list of the expected kind")
	}
	return list, items, nil
}
