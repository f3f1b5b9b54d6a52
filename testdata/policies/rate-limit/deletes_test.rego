package guardexec.command_test

import data.guardexec.command

deleting_after(count_so_far) := {
	"request": {"time": "2025-01-02T12:00:00Z"},
	"command": {"deletes": [{"zone": "workspace"}]},
	"session": {"marks": {"deleted": ["2025-01-01T12:00:00Z" | some _ in numbers.range(1, count_so_far)]}},
}

test_the_twenty_first_delete_asks if {
	count(command.ask) == 0 with input as deleting_after(19)
	count(command.ask) == 1 with input as deleting_after(20)
	count(command.deny) == 0 with input as deleting_after(20)
}
