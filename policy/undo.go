package policy

// Undo says where undo falls short for a request.
type Undo struct {
	// Unsaved lists up to ten files that the request names, and of which no copy could be kept.
	Unsaved []Unsaved `json:"unsaved"`
	// Foreign is set when the request would undo, or show the content of, another session's changes.
	Foreign bool `json:"foreign"`
}

// Unsaved is a file of which no copy can be kept.
type Unsaved struct {
	// Path is absolute.
	Path string `json:"path"`
	// Reason is a clause such as "it cannot be read".
	Reason string `json:"reason"`
}
