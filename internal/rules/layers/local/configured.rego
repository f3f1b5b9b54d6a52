# The [[rules]] of one configuration file, which arrive as data.configured.
package guardexec.command

import input.command
import input.request

rules contains rule if {
	request.tool == ""
	some rule in data.configured[lower(command.program)]
	rule.workspace in {"", request.workspace}
}

deny contains {"rule": "rules.deny", "reason": rule.reason} if {
	some rule in rules
	rule.verdict == "deny"
	catches(rule)
}

# The rule says that a person decides, so no grant stands in for one.
ask contains {"rule": "rules.ask", "reason": rule.reason, "grantable": false} if {
	some rule in rules
	rule.verdict == "ask"
	catches(rule)
}

ask contains {"rule": "rules.unknown", "reason": reason, "grantable": false} if {
	command.indirect == false
	some rule in rules
	rule.verdict != "allow"
	not catches(rule)
	may_catch(rule)
	reason := sprintf("has a value that cannot be known, and so could match the rule %q", [rule.command])
}

# One of the [[rules]] in config.toml allows it.
allow if allowing != set()

allowing contains rule if {
	some rule in rules
	rule.verdict == "allow"
	command.remote == ""
	names_program(rule)
	spells(rule)
}

# A rule that names the action answers the question about that action. What the
# command does besides, such as forcing, deleting or reading a key, is still judged.
waive contains id if {
	some rule in allowing
	names_action(rule)
	some id in {
		"database.change", "git.push", "infrastructure.change", "network.access", "network.listen", "network.publish",
		"packages.add", "system.change", "system.settings", "system.signal",
	}
}

waive contains "network.upload" if {
	some rule in allowing
	count(rule.args) > count(command.subcommand)
}

names_action(rule) if count(rule.args) >= count(command.subcommand)

# An allow holds for the program on PATH, and not for any file of that name.
names_program(rule) if {
	[rule.path, rule.program] == ["", command.program]
	command.byPath == false
}

names_program(rule) if {
	[rule.path, rule.program] == ["", command.program]
	command.executable.zone == "system"
	regex.match(`^/(usr/(local/)?)?s?bin/`, command.executable.path)
}

names_program(rule) if {
	rule.path != ""
	rule.path in {command.executable.text, command.executable.path}
}

spells(rule) if command.args == rule.args

spells(rule) if {
	rule.open
	array.slice(command.args, 0, count(rule.args)) == rule.args
}

# As in git -C dir push.
spells(rule) if {
	rule.open
	array.slice(command.subcommand, 0, count(rule.args)) == rule.args
}

catches(rule) if spells(rule)

# To refuse, the words count wherever options stand among them.
catches(rule) if {
	has_words(rule)
	every flag in rule.flags {
		has_flag(flag)
	}
}

catches(rule) if {
	rule.flags == []
	command.known
	array.concat(command.subcommand, command.operands) == rule.words
}

has_words(rule) if {
	rule.open
	array.slice(array.concat(command.subcommand, command.operands), 0, count(rule.words)) == rule.words
}

has_words(rule) if {
	rule.open
	command.known == false
	regex.match(rule.pattern, concat("\u0000", array.concat([""], command.args)))
}

has_flag(flag) if command.flags[flag]

has_flag(flag) if {
	some arg in command.args
	flag in {arg, split(arg, "=")[0]}
}

# Letters may be bundled in any order, as in -rf and -f -r.
has_flag(flag) if {
	regex.match(`^-[A-Za-z]+$`, flag)
	bundles := concat("", [arg | some arg in command.args; regex.match(`^-[A-Za-z]+$`, arg)])
	every letter in split(flag, "") {
		contains(bundles, letter)
	}
}

# The rule's words agree with the command's up to one that cannot be known.
may_catch(rule) if {
	given := array.concat(command.subcommand, command.operands)
	some at, word in given
	some unknown in command.unknowns
	unknown.text == word
	at < count(rule.words)
	array.slice(given, 0, at) == array.slice(rule.words, 0, at)
}

may_catch(rule) if {
	rule.flags != []
	has_words(rule)
	some unknown in command.unknowns
	unknown.kind == "argument"
}
