package spec

import (
	"net/netip"
	"path"
	"slices"
	"strings"

	"github.com/guardexec/guardexec/internal/text/lazy"
)

// Words of a command that destroys a database.
const (
	databaseNouns    = "db,dbs,database,databases,schema,tables"
	destructiveVerbs = "drop,reset,wipe,purge,truncate,nuke,destroy,recreate,reinit,rebuild,flush,clear,erase,delete,fresh,rollback,downgrade,restore"
	// These replace what is there only when they are forced to.
	creatingVerbs = "init,initialize,create,setup,seed,load,import,push"
	forcingWords  = "force,f,drop,reset,overwrite,replace,fresh,clean,wipe,purge,truncate,recreate"
	joinedVerbs   = "dropdb,resetdb,wipedb,flushdb,cleardb,nukedb,recreatedb,dbreset,dbdrop,dbwipe"
)

// launchers run commands that the project defines.
const launchers = "flask,manage.py,artisan,console"

// readOwnCommand guesses from its words whether a program of the project's
// own, which no spec describes, destroys a database.
func (r *run) readOwnCommand() {
	name, args, isOwn := r.ownCommand()
	if !isOwn {
		return
	}
	var commands, flags []string
	for _, arg := range args {
		text, _, _ := strings.Cut(arg.Text, "=")
		if strings.HasPrefix(text, "-") {
			flags = append(flags, text)
		} else if !strings.ContainsAny(arg.Text, "/.= ") {
			commands = append(commands, text)
		}
	}
	flagWords, nameWords := taskWords(strings.Join(flags, " ")), taskWords(name)
	if hasWord(slices.Concat(flagWords, taskWords(strings.Join(commands[:min(1, len(commands))], " "))), "help,h,dry,dryrun") ||
		hasWord(nameWords, "test,tests,spec") {
		return
	}
	// A noun and its verb are one argument or two neighbours, of which the first may be the script.
	phrases, previous := slices.Clone(flags), name
	for _, command := range commands {
		phrases, previous = append(phrases, previous+" "+command), command
	}
	for _, phrase := range append(phrases, name) {
		if destroysDatabase(taskWords(phrase), hasWord(flagWords, forcingWords) && !strings.HasPrefix(phrase, "-")) {
			r.add(ChangesDatabase)
		}
	}
}

func destroysDatabase(words []string, forced bool) bool {
	switch {
	case hasWord(words, "test,tests,check,no,status,show,list"):
		return false
	case hasWord(words, databaseNouns):
		return hasWord(words, destructiveVerbs) || forced && hasWord(words, creatingVerbs)
	case hasWord(words, "migrate,migration,migrations"):
		return hasWord(words, "down,reset,fresh,refresh,rollback,drop,downgrade")
	}
	return hasWord(words, joinedVerbs) || forced && hasWord(words, "initdb,createdb") || slices.Equal(words[max(0, len(words)-2):], []string{"drop", "all"})
}

// ownCommand returns the name and arguments of a script, of a program that no
// spec describes, or of what go run and its like build.
func (r *run) ownCommand() (name string, args []Arg, isOwn bool) {
	switch {
	case r.Code != nil && len(r.Inner) == 0 && r.Code.File != nil:
		name, args = path.Base(r.Code.File.Text), r.Code.Args
	case r.Code != nil && r.Code.Module != "":
		return r.Code.Module, r.Code.Args, true
	case r.Family == "":
		name, args = r.call.Program, r.call.Args
	case matchWord(launchers, r.call.Program) > 0 && len(r.Subcommand) == 0 && len(r.Operands) > 0:
		args = slices.DeleteFunc(slices.Clone(r.call.Args), func(arg Arg) bool { return !strings.HasPrefix(arg.Text, "-") })
		args = append(args, r.Operands[0])
	case r.subcommand() == "run" && matchWord("go,cargo,dotnet,swift", r.call.Program) > 0:
		args = r.call.Args[1:]
		if i := slices.IndexFunc(args, func(arg Arg) bool { return strings.Contains(arg.Text, "/") }); i >= 0 {
			name = path.Base(args[i].Text)
		}
	default:
		return "", nil, false
	}
	return strings.TrimSuffix(name, path.Ext(name)), args, true
}

var (
	databaseURL = lazy.Regexp(`(?i)\b(?:postgres|postgis|pgsql|mysql|mariadb|mongodb|rediss?|valkey|mssql|sqlserver|oracle|cockroach|` +
		`clickhouse|cassandra|neo4j|libsql|redshift|snowflake|trilogy|ecto)\w*(?:\+\w+)?://(?:[^/\s]*@)?([^/\s?;]*)(?:\S*[?&]host=([^&\s]+))?`)
	databaseHostVariable = lazy.Regexp(`^(?:PGHOST(?:ADDR)?|(?:\w+_)?(?:DB|DATABASE|POSTGRES|POSTGRESQL|PG|MYSQL|MARIADB|MONGO|MONGODB|REDIS)_HOST(?:NAME)?)$`)
)

// localHosts are this machine, and the usual names of containers on it.
const localHosts = "localhost,*.localhost,localhost.localdomain,host.docker.internal,host.containers.internal," +
	"db,database,postgres,postgresql,pg,mysql,mariadb,mongo,mongodb,redis,valkey,mssql,testdb,test-db,test_db,db-test,db_test"

// readDatabaseAddresses finds a database on another machine that the request
// hands to code which could do anything with it.
func (r *run) readDatabaseAddresses() {
	runsCode := r.does(Builds) || r.Family == "" || r.Code != nil && !r.Code.Understood && r.Code.Inline == nil
	for i, arg := range r.call.Args {
		// Prisma empties its shadow database, even for a diff.
		if runsCode || strings.Contains(arg.Text+r.call.Args[max(0, i-1)].Text, "--shadow-database-url") {
			r.reachDatabase(arg.Text)
		}
	}
	if runsCode {
		for _, setting := range r.assigned() {
			r.reachDatabase(setting)
		}
	}
}

func (r *run) reachDatabase(text string) {
	var addresses []string
	if name, value, found := strings.Cut(text, "="); found && strings.Contains(name, "HOST") && databaseHostVariable().MatchString(name) {
		addresses = []string{value}
	}
	if strings.Contains(text, "://") {
		for _, match := range databaseURL().FindAllStringSubmatch(text, -1) {
			addresses = append(addresses, match[1:]...)
		}
	}
	for address := range strings.SplitSeq(strings.Join(addresses, ","), ",") {
		before := len(r.Hosts)
		if r.addHost(literal(address)); len(r.Hosts) > before && isOtherMachine(r.Hosts[before]) {
			r.add(Network)
		} else {
			r.Hosts = r.Hosts[:before]
		}
	}
}

func isOtherMachine(host string) bool {
	if address, err := netip.ParseAddr(host); err == nil {
		return !address.IsLoopback() && !address.IsUnspecified()
	}
	isSocket := strings.HasPrefix(host, "%2f")
	return !isSocket && host != "*" && matchWord(localHosts, host) == 0
}
