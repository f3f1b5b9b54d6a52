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
