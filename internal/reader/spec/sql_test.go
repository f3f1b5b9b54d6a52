package spec

import "testing"

var sqlSamples = map[string]bool{
	"SELECT count(*), max(id) FROM users WHERE name = 'drop; it''s'": true,
	"show tables; describe `users`;":                                 true,
	"SHOW CREATE TABLE users":                                        true,
	"WITH recent AS (SELECT 1) SELECT * FROM recent":                 true,
	"PRAGMA table_info(users)":                                       true,
	`\d+ public.users`:                                               true,
	".schema users":                                                  true,
	"SELECT 1; DROP TABLE users":                                     false,
	"WITH gone AS (DELETE FROM users RETURNING id) SELECT 1":         false,
	"SELECT * INTO copy FROM users":                                  false,
	"EXPLAIN ANALYZE UPDATE users SET admin = true":                  false,
	"SELECT pg_terminate_backend(42)":                                false,
	`SELECT "pg_terminate_backend"(42)`:                              false,
	"SELECT evil.count(1)":                                           false,
	`SELECT '\'; DROP TABLE users; -- '`:                             false,
	"SELECT 1 /*! ; DROP TABLE users */":                             false,
	"SELECT $$'$$; DROP TABLE users; SELECT '":                       false,
	"SELECT [']; DROP TABLE users; SELECT [']":                       false,
	"PRAGMA writable_schema = 1":                                     false,
	"\\d `id`":                                                       false,
	".tables\n.shell id":                                             false,
	`\dt\!id`:                                                        false,
}

func TestOnlyPlainQueriesCountAsReading(t *testing.T) {
	for text, want := range sqlSamples {
		if got := onlyQueries(text); got != want {
			t.Errorf("onlyQueries(%q) = %v, want %v", text, got, want)
		}
	}
}

func FuzzSQL(f *testing.F) {
	for text := range sqlSamples {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if onlyQueries(text) && onlyQueries(text+"\n; DROP TABLE users") {
			t.Errorf("%q hides the statement after it", text)
		}
	})
}
