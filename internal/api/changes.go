package api

// Changes is guardexec.Changes.
type Changes struct {
	Removed     []string `json:"removed"`
	Overwritten []string `json:"overwritten"`
	NotKept     []string `json:"notKept"`
	More        int      `json:"more"`
	Undo        string   `json:"undo"`
}
