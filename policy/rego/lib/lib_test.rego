package guardexec.lib_test

import data.guardexec.lib

known := {"program": "gh", "subcommand": ["pr", "merge"], "known": true, "flags": {"--repo": ["a/b"], "--admin": []}, "args": []}

unknown := {"program": "ship", "known": false, "flags": {}, "args": ["--env", "prod", "--zone=eu", "--force"]}

test_runs_matches_the_start_of_the_subcommand if {
	lib.runs(known, "gh", [])
	lib.runs(known, "gh", ["pr"])
	not lib.runs(known, "gh", ["merge"])
	not lib.runs(known, "git", ["pr"])
}

test_flags_of_a_known_program_are_the_canonical_ones if {
	lib.has_flag(known, {"--admin", "--auto"})
	not lib.has_flag(known, ["--auto"])
	lib.flag_values(known, ["--repo", "--auto"]) == {"a/b"}
}

test_flags_of_an_unknown_program_come_from_its_arguments if {
	lib.has_flag(unknown, ["--zone"])
	not lib.has_flag(unknown, ["--en"])
	lib.flag_values(unknown, ["--env", "--zone", "--force"]) == {"prod", "eu"}
}

test_changed_paths_leaves_out_streams if {
	lib.changed_paths({"writes": [{"zone": "stream"}, {"zone": "temp"}], "deletes": [{"zone": "home"}]}) == {{"zone": "temp"}, {"zone": "home"}}
}

test_path_under_compares_whole_names if {
	lib.path_under({"path": "/srv/data"}, "/srv/data/")
	lib.path_under({"path": "/srv/data/x"}, "/")
	not lib.path_under({"path": "/srv/database"}, "/srv/data")
}

test_path_matches_absolute_and_workspace_patterns if {
	path := {"path": "/w/db/migrations/1.sql", "relative": "db/migrations/1.sql", "zone": "workspace"}
	lib.path_matches(path, ["db/**"])
	lib.path_matches(path, ["/w/*/*/*.sql"])
	not lib.path_matches(path, ["db/*"])
	not lib.path_matches(object.union(path, {"zone": "temp"}), ["db/**"])
}

test_host_matches_whole_labels if {
	lib.host_matches("API.Example.com.", ["*.example.com"])
	lib.host_matches("example.com", ["example.com"])
	not lib.host_matches("example.com", ["*.example.com"])
	not lib.host_matches("badexample.com", ["*.example.com", "example.com"])
}

test_only_hosts_needs_every_host_to_be_named_and_listed if {
	lib.only_hosts({"hosts": ["a.test"], "unknowns": []}, ["a.test"])
	not lib.only_hosts({"hosts": [], "unknowns": []}, ["a.test"])
	not lib.only_hosts({"hosts": ["a.test", "b.test"], "unknowns": []}, ["a.test"])
	not lib.only_hosts({"hosts": ["a.test"], "unknowns": [{"kind": "operand"}]}, ["a.test"])
}

remembering := {
	"request": {"time": "2025-01-01T12:10:00Z"},
	"session": {"marks": {"deleted": ["2025-01-01T12:00:00Z", "2025-01-01T12:00:01Z", "2025-01-01T12:10:00Z"]}},
}

test_marks_are_counted_in_all_and_within_a_period if {
	lib.mark_count("deleted") == 3 with input as remembering
	lib.marks_within("deleted", "10m") == 2 with input as remembering
	lib.marks_within("other", "10m") == 0 with input as remembering
	lib.marked("deleted") with input as remembering
	not lib.marked("other") with input as remembering
}

test_a_push_of_many_may_reach_any_of_them if {
	lib.pushes_to({"refs": [{"to": "refs/heads/release/2/fix"}]}, ["refs/heads/release/*"])
	lib.pushes_to({"refs": [{"to": "refs/heads/*"}]}, ["refs/heads/main"])
	lib.pushes_to({"refs": [{"to": "refs/heads/release/2.*"}]}, ["refs/heads/release/*.0"])
	not lib.pushes_to({"refs": [{"to": "refs/heads/*"}]}, ["refs/tags/v*"])
	not lib.pushes_to({"refs": [{"to": "refs/heads/mainly"}]}, ["refs/heads/main"])
}
