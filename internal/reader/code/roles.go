package code

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/guardexec/guardexec/internal/text/lazy"
)

// A role is what a listed name does. One of is, part and call is set.
type role struct {
	// is gives the value of a name that is no function, and part that of a member of a value.
	is   func(*reader, *Node) values
	part func(*reader, value) values
	call func(call) values
	// harmless is set when it does nothing outside the process, whatever it is given.
	harmless bool
	// spreads is set when call copes with arguments that cannot be counted.
	spreads bool
}

// roles is filled in init, since its functions lead back to it.
var roles map[string]role

func init() {
	harmless := func(f func(call) values) role { return role{call: f, harmless: true} }
	gives := func(s sort) role {
		return role{harmless: true, spreads: true, call: func(c call) values {
			playShows(c)
			return one(s, map[sort]string{isNumber: AnyNumber, isText: AnyText}[s])
		}}
	}
	constant := func(f func(*reader) values) role { return role{is: func(e *reader, _ *Node) values { return f(e) }} }
	roles = map[string]role{
		"refused": {},

		// Values.
		"value":       constant(func(*reader) values { return data() }),
		"stream":      constant(func(*reader) values { return one(isHandle, ownStream) }),
		"environment": constant(func(*reader) values { return one(isEnvironment, "") }),
		"script":      constant(func(e *reader) values { return e.scriptPath(e.File) }),
		"script-dir":  constant(func(e *reader) values { return e.scriptPath(parentOf(e.File)) }),
		"arguments":   {is: (*reader).arguments},

		// Functions that compute. A pure one may keep, change or call its arguments; the next four only look at them.
		"pure":       {call: playPure, harmless: true, spreads: true},
		"shows":      {call: playShows, harmless: true, spreads: true},
		"counts":     gives(isNumber),
		"spells":     gives(isText),
		"buffers":    gives(isHandle),
		"computes":   {call: playComputes, harmless: true, spreads: true},
		"calls":      {call: playCalls},
		"type":       {call: playType},
		"attribute":  {call: playAttribute},
		"imports":    {call: playImports},
		"evaluates":  {call: playEvaluates},
		"getenv":     {call: playGetenv},
		"dispatches": {call: playDispatches},
		"filters":    {call: vetted(plainCondition)},
		"selects":    {call: vetted(plainSelect)},
		"option":     {call: vetted(displayOption)},
		"backend":    {call: vetted(fileBackend)},
		"decorates":  {call: playDecorates},
		"formats":    {call: playFormats},
		"replaces":   {call: playReplaces},
		"renames":    {call: playRenames},

		// Lists and records.
		"range":      harmless(func(c call) values { c.show(c.all()); return c.listOf(c.node, "", one(isNumber, AnyNumber)) }),
		"collects":   harmless(playCollects),
		"picks":      harmless(playPicks),
		"enumerates": harmless(playEnumerates),
		"zips":       harmless(playZips),
		"adds":       harmless(playAdds),
		"gets":       harmless(playGets),
		"keys":       harmless(playKeys),
		"values":     harmless(playValues),
		"entries":    harmless(playEntries),
		"builds":     {call: func(c call) values { c.noteStore(data(), data()); return playPure(c) }},
		"maps":       {call: func(c call) values { return c.listOf(c.node, "", c.visit()) }},
		"sifts":      {call: func(c call) values { c.visit(); return c.listOf(c.node, "", c.elements(c.self)) }},
		"finds":      {call: func(c call) values { c.visit(); return c.elements(c.self) }},
		"visits":     {call: func(c call) values { c.visit(); return one(isConstant, "true") }},
		"sorts":      {call: playSorts},

		// Paths.
		"same":        harmless(playSame),
		"path":        {call: func(c call) values { c.makesPaths = true; return c.join(isPath, c.operands(), true) }},
		"joins":       harmless(func(c call) values { return c.join(isText, c.operands(), !c.OpenMembers) }),
		"absolute":    harmless(playAbsolute),
		"expands":     harmless(playExpands),
		"dirname":     harmless(func(c call) values { return c.each(c.subject(), c.parent) }),
		"basename":    harmless(playBasename),
		"parent":      {part: (*reader).parent},
		"name":        {part: (*reader).baseName},
		"stem":        {part: (*reader).stem},
		"with-suffix": harmless(playWithSuffix),
		"home":        harmless(func(c call) values { return c.place(c.Getenv("HOME")) }),
		"cwd":         harmless(func(c call) values { return c.place(c.Dir) }),
		"temp":        harmless(func(c call) values { return c.place("/tmp") }),
		"new-temp":    {call: playNewTemp},
		"globs":       {call: playGlobs},
		"globs-below": {call: func(c call) values { return c.matches(c.self, one(isText, "**"), c.arg(0)) }},
		"lists":       {call: playLists},
		"walks":       {call: playWalks},
		"searches":    {call: playSearches},
		"chdir":       {call: func(c call) values { c.put(&c.dirs, c.path()); return nil }},

		// Files and programs. The -self roles act on the receiver.
		"opens":        {call: playOpens},
		"reads":        {call: acts(Read)},
		"loads":        {call: playLoads},
		"loads-safely": {call: playLoadsSafely},
		"writes":       {call: acts(Write)},
		"saves":        {call: playSaves},
		"deletes":      {call: acts(Delete)},
		"deletes-tree": {call: acts(DeleteTree)},
		"outputs":      {call: playOutputs},
		"reads-self":   {call: actsOnSelf(Read)},
		"writes-self":  {call: actsOnSelf(Write)},
		"deletes-self": {call: actsOnSelf(Delete)},
		"command":      {call: playCommand},
		"shell":        {call: playShell},
		"starts":       {call: playStarts},
		"spawns":       {call: playSpawns},
	}
}

func playPure(c call) values {
	c.escapeAll()
	return data()
}

func playShows(c call) values {
	// A function among the arguments, such as a replacer, is handed the rest.
	if c.show(c.all()); has(c.all(), isFunction, isProject) && len(c.args)+len(c.keywords) > 1 {
		c.escape(slices.DeleteFunc(c.all(), func(v value) bool { return v.sort == isField || v.sort == isSealed }))
	}
	for _, keyword := range c.keywordNames() {
		c.escape(c.keywords[keyword])
	}
	if c.OpenMembers && c.name == "JSON.stringify" && len(c.args) > 1 && !only(c.args[1], isFunction, isConstant, isObject, isNumber) {
		c.doubt("a replacer that cannot be known")
	}
	return data()
}

// playComputes is for pure functions that never call an argument, and so may be given a column such as df.price.
func playComputes(c call) values {
	c.passesField = c.passesField || has(c.all(), isField)
	c.escape(slices.DeleteFunc(c.all(), func(v value) bool { return v.sort == isField }))
	for _, v := range c.self {
		c.escapeReceiver(v)
	}
	return data()
}

// playCalls is for JavaScript functions that call an argument, which must not be data.
func playCalls(c call) values {
	for i, arg := range c.args {
		// The others are a list to go over, a first value or a text to parse.
		isCallback := i == 0 && c.name != "Array.from" && c.name != "JSON.parse" || i > 0 && !strings.HasPrefix(c.name, ".reduce")
		if isCallback && has(arg, isData, isHandle) {
			c.doubt("a function for %s that cannot be known", shortName(c.name))
		}
	}
	return playPure(c)
}

// playDecorates gives back the class, or itself if it is only given options.
func playDecorates(c call) values {
	if c.escapeAll(); len(c.args) == 0 {
		return one(isNamed, c.name)
	}
	return c.arg(0)
}

func playType(c call) values {
	if c.show(c.all()); len(c.args) != 1 {
		return c.doubt("type() that makes a class")
	}
	return one(isSealed, "a type")
}

// known returns the texts, and leaves a doubt unless all are known.
func (c call) known(vs values) []string {
	texts := c.texts(vs)
	if len(texts) == 0 || slices.ContainsFunc(texts, func(text string) bool { return !isKnown(text) }) {
		c.doubt("an argument of %s that cannot be known", shortName(c.name))
	}
	return slices.DeleteFunc(texts, func(text string) bool { return !isKnown(text) })
}

func playAttribute(c call) values {
	found := c.arg(2)
	for _, name := range c.known(c.arg(1)) {
		found = c.union(found, c.member(c.node, c.arg(0), name))
	}
	return found
}

func playImports(c call) (modules values) {
	for _, name := range c.known(c.arg(0)) {
		if !c.OpenMembers {
			c.doubt("%s", shortName(c.name))
		}
		modules = c.union(modules, c.load(name))
	}
	return modules
}

// playEvaluates never understands eval, but shows what is plain to see in its text.
func playEvaluates(c call) values {
	c.doubt("%s", shortName(c.name))
	for _, source := range c.known(c.arg(0)) {
		tree, seen := c.evaluated[source]
		if !seen {
			c.work += len(source)
			tree, _ = c.parse(source) // the doubt is there already
		}
		if c.evaluated[source] = nil; tree != nil {
			c.eval(tree)
		}
		c.evaluated[source] = tree
	}
	return data()
}

func playGetenv(c call) values {
	if len(c.args) == 0 || c.spread {
		return c.doubt("a variable whose name cannot be known")
	}
	return c.union(c.getenv(c.arg(0)), c.arg(1), c.keywords["default"])
}

// playDispatches is for methods such as pandas's agg, which call the method that a text names.
func playDispatches(c call) values {
	seen := map[*object]bool{}
	var vet func(vs values, named bool)
	vet = func(vs values, named bool) {
		for _, v := range vs {
			switch {
			case v.sort == isObject && !seen[v.object]:
				seen[v.object] = true
				vet(c.contents(v.object), false)
			case v.sort == isText && isKnown(v.text):
				role := c.Role("." + v.text)
				if !roles[role].harmless && roles[role].part == nil && (named || role != "" || strings.HasPrefix(v.text, "to_") || c.RefusedMembers.match(v.text)) {
					c.doubt("%s(%q)", c.name, v.text)
				}
			case v.sort == isObject || only(values{v}, isFunction, isNamed, isNumber, isConstant, isProject):
			default:
				c.doubt("an argument of %s that cannot be known", c.name)
			}
		}
	}
	vet(c.union(c.keywords["func"], c.keywords["aggfunc"]), true)
	// Tables take their function by name, or after three or more other arguments.
	if c.name != ".pivot_table" && c.self != nil {
		vet(c.arg(0), true)
		vet(c.all(), false)
	} else if len(c.args) > 3 {
		c.doubt("%s with options by position", c.name)
	}
	// Its objects are left as they are, since an escape would make their texts unknown.
	c.escape(slices.DeleteFunc(c.all(), func(v value) bool { return v.sort == isObject || v.sort == isField }))
	for _, v := range c.self {
		c.escapeReceiver(v)
	}
	return data()
}

var (
	// plainCondition is a pandas query with no call, member or outside variable in it.
	plainCondition = lazy.Regexp(`^(\d\.\d|[\w\s<>=!&|~+*/,\[\]'"-])*$`)
	plainSelect    = lazy.Regexp(`(?i)^\s*(select\s|pragma\s+(table_info|index_list|foreign_key_list)\b)`)
	// Other options and backends name modules to load.
	displayOption = lazy.Regexp(`^display\.[\w.]+$`)
	fileBackend   = lazy.Regexp(`(?i)^(agg|pdf|svg)$`)
	// plainFormat has no field that leads to a member.
	plainFormat = lazy.Regexp(`^([^{]|\{\{|\{\w*(![rsa])?(:[^{}]*)?\})*$`)
)

// vetted is for functions whose first argument is in a language of its own.
func vetted(plain func() *regexp.Regexp) func(call) values {
	return func(c call) values {
		texts := c.texts(c.arg(0))
		if len(texts) == 0 || slices.ContainsFunc(texts, func(text string) bool { return !plain().MatchString(text) }) {
			c.doubt("the text given to %s", c.name)
		}
		// In place of a connection, pandas takes a server's address.
		if c.self == nil && has(c.union(c.arg(1), c.keywords["con"]), isText) && plain() == plainSelect() {
			c.doubt("a database's address")
		}
		return playPure(c)
	}
}

func playFormats(c call) values {
	c.show(c.all())
	return c.each(c.self, func(v value) values {
		if v.sort != isText || !isKnown(v.text) || !plainFormat().MatchString(v.text) {
			return c.doubt("a format that cannot be checked")
		}
		return c.fill(v.text, "{}", "{}", c.args)
	})
}

// playReplaces is for a text's replace, which for a path object is a move.
func playReplaces(c call) values {
	if len(c.args) < 2 && !c.OpenMembers {
		return playRenames(c)
	}
	self, old, with := c.self[0], c.arg(0), c.arg(1)
	if self.sort == isText && len(c.args) == 2 && len(c.keywords) == 0 && len(old) == 1 && len(with) == 1 && old[0].sort == isText && with[0].sort == isText &&
		isKnown(self.text+old[0].text+with[0].text) && strings.Count(self.text, old[0].text) == 1 && !strings.Contains(with[0].text, "$") {
		return one(isText, bounded(strings.Replace(self.text, old[0].text, with[0].text, 1)))
	}
	return playPure(c)
}

// playRenames is for the methods that data shares with path objects, which they move or copy.
func playRenames(c call) values {
	target := c.union(c.arg(0), c.keywords["target"])
	switch {
	case len(c.args) == 0 && c.keywords["target"] == nil:
	case c.self[0].sort == isPath:
		c.start([]values{one(isText, map[bool]string{true: "cp", false: "mv"}[c.name == ".copy"]), one(isText, "--"), c.self, target}, nil)
	case !only(target, isObject, isFunction, isConstant):
		c.mayMove = c.name
	}
	return playPure(c)
}

// keyed hands the items to the key of a sort.
func (c call) keyed(items values) {
	for _, keyword := range c.keywordNames() {
		if keyword == "key" {
			c.escape(c.callBack(c.keywords[keyword], items))
		} else {
			c.escape(c.keywords[keyword])
		}
	}
}

func playCollects(c call) values {
	if len(c.operands()) == 0 && c.OpenMembers || has(c.subject(), isText, isData, isHandle, isPath) {
		return playComputesWithKey(c)
	}
	items := c.elements(c.subject())
	c.keyed(items)
	c.escape(slices.Concat(c.operands()[min(1, len(c.operands())):]...))
	// A Set's forEach, unlike a list's, passes each item twice.
	if c.OpenMembers && c.self == nil {
		return playPure(c)
	}
	return c.listOf(c.node, "", items)
}

func playComputesWithKey(c call) values {
	c.escape(c.keywords["key"])
	return playComputes(c)
}

func playPicks(c call) values {
	if len(c.args) != 1 {
		return playComputesWithKey(c)
	}
	items := c.elements(c.arg(0))
	c.keyed(items)
	return c.union(items, c.keywords["default"])
}

func playEnumerates(c call) values {
	if c.show(c.all()); len(c.args) == 0 {
		return playPure(c)
	}
	return c.listOf(c.node, "", c.tupleOf(c.node, "pair", one(isNumber, AnyNumber), c.elements(c.arg(0))))
}

func playZips(c call) values {
	items := make([]values, len(c.args))
	for i, arg := range c.args {
		items[i] = c.elements(arg)
	}
	return c.listOf(c.node, "", c.tupleOf(c.node, "tuple", items...))
}

// onObject calls f for the objects among the subject, and treats the rest as data.
func (c call) onObject(f func(*object) values) values {
	return c.each(c.subject(), func(v value) values {
		if v.sort != isObject || len(c.keywords) > 0 {
			return playPure(c)
		}
		return f(v.object)
	})
}

func playAdds(c call) values {
	return c.onObject(func(o *object) values {
		c.raise(&o.loose)
		c.store(o, &o.rest, c.all())
		return one(isConstant, "")
	})
}

func playGets(c call) values {
	return c.onObject(func(o *object) values {
		return c.union(c.each(c.arg(0), func(key value) values { return c.item(o, key) }), c.arg(1), one(isConstant, ""))
	})
}

func (e *reader) keysOf(o *object) values {
	if o.isRecord {
		return o.keys.values
	}
	return e.union(o.keys.values, one(isNumber, AnyNumber))
}

func playKeys(c call) values {
	return c.onObject(func(o *object) values { return c.listOf(c.node, "", c.keysOf(o)) })
}

func playValues(c call) values {
	return c.onObject(func(o *object) values { return c.listOf(c.node, "", c.contents(o)) })
}

func playEntries(c call) values {
	return c.onObject(func(o *object) values {
		return c.listOf(c.node, "", c.tupleOf(c.node, "pair", c.keysOf(o), c.contents(o)))
	})
}

// visit hands each item of the receiver to a callback, and returns what that gives.
func (c call) visit() values {
	position := data()
	if c.self[0].sort == isObject {
		position = one(isNumber, AnyNumber)
	}
	c.escape(c.arg(1))
	results := c.callBack(c.arg(0), c.elements(c.self), position, c.self)
	// Data may have a method of this name that does something else with them.
	if c.self[0].sort != isObject {
		c.escape(c.union(c.arg(0), results))
		return data()
	}
	return results
}

func playSorts(c call) values {
	items := c.elements(c.self)
	if c.callBack(c.arg(0), items, items); c.self[0].sort != isObject {
		return playPure(c)
	}
	c.raise(&c.self[0].object.loose)
	return c.self
}

func (e *reader) arguments(*Node) values {
	o := e.objectAt(nil, "arguments")
	for i, arg := range e.Args {
		e.put(o.field(strconv.Itoa(i)), one(isText, arg))
		// A wildcard or an unknown value may be any number of words.
		if strings.ContainsAny(arg, AnyText+AnyEntry+AnyDepth) {
			for _, later := range e.Args[i:] {
				e.put(&o.rest, one(isText, later))
			}
		}
	}
	return o.value()
}
