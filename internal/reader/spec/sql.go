package spec

import (
	"slices"
	"strings"
)

// readSQL reads a client whose statements come from flags or standard input.
// The query of "bq query" is its operands.
func readSQL(r *run) {
	texts := r.values("--command", "--execute", "--query")
	if len(r.Subcommand) > 0 {
		texts = r.Operands
	}
	if r.has("--file", "--queries-file") {
		r.changesDatabase()
	} else if !r.has("--list") || len(texts) > 0 {
		r.judgeStatements(texts)
	}
}

// readSQLite reads a client whose statements follow the database file.
func readSQLite(r *run) {
	for _, first := range r.values("-cmd") {
		r.judgeStatements([]Arg{first})
	}
	r.judgeStatements(slices.Concat(r.values("-c", "-s"), r.Operands[min(1, len(r.Operands)):]))
}

func (r *run) changesDatabase() {
	r.drop(Queries)
	r.add(ChangesDatabase)
}

func (r *run) judgeStatements(texts []Arg) {
	if len(texts) == 0 {
		stdin, known := r.call.Machine.Stdin()
		if !known {
			r.changesDatabase()
			r.add(Interactive)
			return
		}
		texts = []Arg{literal(stdin)}
	}
	for _, text := range texts {
		if text.known() && onlyQueries(text.Text) {
			continue
		}
		r.changesDatabase()
		if escapesToShell(text.Text) {
			r.add(RunsCode)
		}
	}
}

func escapesToShell(text string) bool {
	text = strings.ToLower(text)
	return slices.ContainsFunc([]string{`\!`, ".shell", ".system", ".load", "load_extension", " program "},
		func(escape string) bool { return strings.Contains(text, escape) })
}

// onlyQueries reports whether text reads and does nothing else, in any common
// dialect. It says no wherever dialects disagree on what is quoted.
func onlyQueries(text string) bool {
	text = strings.TrimSpace(text)
	for strings.HasPrefix(text, `\`) || strings.HasPrefix(text, ".") {
		line, rest, _ := strings.Cut(text, "\n")
		if !describesSchema(line) {
			return false
		}
		text = strings.TrimSpace(rest)
	}
	tokens, plain := sqlTokens(text)
	if !plain {
		return false
	}
	for len(tokens) > 0 {
		end := slices.Index(tokens, ";")
		if end < 0 {
			end = len(tokens)
		}
		if end > 0 && !isQuery(tokens[:end]) {
			return false
		}
		tokens = tokens[min(end+1, len(tokens)):]
	}
	return true
}

// describesSchema recognises the client's own commands that only list things or set how they are shown.
func describesSchema(line string) bool {
	const listing = `\d,\d+,\dt*,\di*,\dv*,\dn*,\df*,\ds*,\du*,\dx*,\dp,\l,\l+,\list,\conninfo,.tables,.schema,.fullschema,.indexes,.indices,.databases,.dump,` +
		`\x,\timing,.header,.headers,.mode,.width`
	name, pattern, _ := strings.Cut(line, " ")
	return matchWord(listing, name) > 0 && !strings.ContainsFunc(name[1:]+pattern, func(c rune) bool {
		return !isSQLWordByte(byte(c)) && !strings.ContainsRune(` .*+%"`, c) || c > '~'
	})
}

// sqlTokens returns words in lower case, and one ' or " for each quoted part.
func sqlTokens(text string) (tokens []string, plain bool) {
	if strings.ContainsAny(text, "\\$#\r") || strings.Contains(text, "/*") || strings.Contains(text, "--") ||
		strings.Contains(text, "'''") || strings.Contains(text, `"""`) {
		return nil, false
	}
	for text != "" {
		size := 1
		switch c := text[0]; {
		case c == ' ' || c == '\t' || c == '\n':
		case c == '\'' || c == '"' || c == '`':
			length := strings.IndexByte(text[1:], c)
			// Not every dialect takes a backquote or a double quote as a quote.
			if length < 0 || c != '\'' && strings.ContainsAny(text[1:1+length], ";'(\n") {
				return nil, false
			}
			tokens, size = append(tokens, string(c)), length+2
		case isSQLWordByte(c):
			for size < len(text) && isSQLWordByte(text[size]) {
				size++
			}
			tokens = append(tokens, strings.ToLower(text[:size]))
		case c == '[' || c > '~' || c < ' ':
			return nil, false
		default:
			tokens = append(tokens, string(c))
		}
		text = text[size:]
	}
	return tokens, true
}

func isSQLWordByte(c byte) bool {
	return c == '_' || c >= '0' && c <= '9' || c|0x20 >= 'a' && c|0x20 <= 'z'
}

const (
	queryVerbs = "select,show,describe,desc,explain,with,values,table,use"
	// A query can hold these, as in WITH … DELETE, SELECT … INTO and EXPLAIN ANALYZE DROP.
	changingWords = "insert,update,delete,merge,into,drop,alter,truncate,grant,revoke,call,execute,exec,copy,lock,refresh,declare,system,source,pg_shadow,pg_authid"
	// Any other function may have effects, as pg_terminate_backend has.
	pureFunctions = `select,from,where,and,or,not,in,exists,any,all,as,on,using,join,by,over,filter,values,when,then,else,having,union,distinct,explain,
count,sum,avg,min,max,abs,round,floor,ceil,length,lower,upper,trim,substr,substring,concat,replace,left,right,coalesce,nullif,ifnull,cast,
now,date,datetime,strftime,date_trunc,date_format,extract,to_char,age,row_number,rank,dense_rank,lag,lead,string_agg,array_agg,group_concat,
json_extract,json_agg,typeof,hex,version,database,user,current_database,pg_size_pretty,pg_*_size,
json_*,jsonb_*,to_json*,row_to_json,to_timestamp,to_date,date_part,datediff,date_add,date_sub,from_unixtime,unix_timestamp,julianday,
greatest,least,if,iif,instr,position,split_part,char_length,regexp_*,unnest,array_length,generate_series,bool_and,bool_or,stddev,
percentile_*,group,partition,first_value,last_value,mod,power,sqrt,md5,current_schema,current_setting,pg_typeof,pg_is_in_recovery`
)

func isQuery(tokens []string) bool {
	if tokens[0] == "pragma" {
		return len(tokens) > 1 && !slices.Contains(tokens, "=") &&
			matchWord("table_info,table_xinfo,table_list,index_list,index_info,foreign_key_list,database_list,integrity_check,quick_check", tokens[1]) > 0
	}
	if matchWord(queryVerbs, tokens[0]) == 0 {
		return false
	}
	functions := strings.ReplaceAll(pureFunctions, "\n", "")
	for i, token := range tokens {
		called := i+1 < len(tokens) && tokens[i+1] == "(" && (isSQLWordByte(token[0]) || token == `"` || token == "`")
		qualified := i > 0 && tokens[i-1] == "."
		if matchWord(changingWords, token) > 0 || token == "create" && tokens[0] != "show" ||
			called && (qualified || matchWord(functions, token) == 0) {
			return false
		}
	}
	return true
}
