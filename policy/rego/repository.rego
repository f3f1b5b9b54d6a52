# A repository's own settings that neither run code nor change where data goes.
package guardexec.command

import input.command

sets_harmless_git_key if {
	command.program == "git"
	command.subcommand in {["config"], ["config", "set"], ["config", "unset"]}

	# A test suite that renames the project's author has strayed from its fixture.
	command.indirect == false
	command.dir.zone in {"workspace", "temp"}
	object.keys(command.flags) - {"-C", "--local", "--worktree", "--add", "--unset", "--replace-all", "--bool", "--type"} == set()
	regex.match(harmless_git_keys, lower(command.operands[0]))
}

harmless_git_keys := concat("|", [
	`^(user\.(name|email)|init\.defaultbranch|(commit|tag)\.gpgsign|commit\.(verbose|cleanup)|(branch|tag)\.sort)$`,
	`^(pull\.(rebase|ff)|push\.autosetupremote|fetch\.prune|merge\.(ff|conflictstyle|autostash)|diff\.(algorithm|renames|colormoved))$`,
	`^(advice|color|column|log|rebase|rerere|status)\.\w+$`,
	`^core\.(autocrlf|safecrlf|eol|filemode|ignorecase|longpaths|quotepath|whitespace|abbrev|commentchar|untrackedcache)$`,
])
