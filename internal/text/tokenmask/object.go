package tokenmask

// Object returns a copy of decoded JSON with each string value passed through change.
func Object(object map[string]any, change func(string) string) map[string]any {
	if object == nil {
		return nil
	}
	changed := make(map[string]any, len(object))
	for key, value := range object {
		changed[key] = changeValue(value, change)
	}
	return changed
}

func changeValue(value any, change func(string) string) any {
	switch value := value.(type) {
	case string:
		return change(value)
	case map[string]any:
		return Object(value, change)
	case []any:
		changed := make([]any, len(value))
		for i, item := range value {
			changed[i] = changeValue(item, change)
		}
		return changed
	}
	return value
}
