package parse

import (
	"strings"

	"github.com/delta/delta/internal/base/suggest"
	"github.com/delta/delta/internal/sql/expr"
	"github.com/delta/delta/internal/sql/syntax"
)

var verbs = strings.Fields(`SELECT WITH VALUES TABLE EXPLAIN INSERT UPDATE DELETE MERGE TRUNCATE CREATE REPLACE ALTER COMMENT
	OPTIMIZE REORG VACUUM RESTORE DESCRIBE SHOW`)

// unsupported says, for the statements of Spark that are refused, what to do instead.
var unsupported = [][2]string{
	{"BEGIN START COMMIT ROLLBACK", "there are no transactions: each statement is a commit of its own"},
	{"DROP", "use deltactl catalog drop, or for a table without a name, delete its directory"},
	{"SET RESET USE DECLARE", "there are no session settings or variables"},
	{"CONVERT", "use deltactl convert"},
	{"ANALYZE", "use deltactl optimize --stats"},
	{"FSCK MSCK", "use deltactl doctor"},
	{"COPY LOAD", "use INSERT INTO ... SELECT"},
	{"GENERATE CACHE UNCACHE REFRESH GRANT REVOKE CALL", "it has no counterpart here"},
}

// command reads any statement but EXPLAIN.
func (p *parser) command() Statement {
	switch {
	case p.at("CREATE"), p.at("REPLACE"):
		return p.create()
	case p.acceptAll("ALTER", "TABLE"):
		return p.alter()
	case p.acceptAll("COMMENT", "ON", "TABLE"):
		return p.commentOn()
	case p.Accept("OPTIMIZE"):
		return p.optimize()
	case p.acceptAll("REORG", "TABLE"):
		return p.reorg()
	case p.Accept("VACUUM"):
		return p.vacuum()
	case p.Accept("RESTORE"):
		return p.restore()
	case p.Accept("DESCRIBE"), p.Accept("DESC"):
		return p.describe()
	case p.Accept("SHOW"):
		return p.show()
	case p.acceptAll("TRUNCATE", "TABLE"):
		return &Edit{target: target{p.table()}, Verb: "DELETE", Condition: expr.Build("true"), Clauses: []Clause{{Deletes: true}}}
	}
	p.checkVerb()
	defer p.enter()()
	switch with := p.with(); {
	case p.Accept("INSERT"):
		return p.insert(with)
	case p.Accept("UPDATE"):
		return p.update(with)
	case p.Accept("DELETE"):
		return p.delete(with)
	case p.Accept("MERGE"):
		return p.merge(with)
	default:
		return p.queryAfter(with)
	}
}

func (p *parser) checkVerb() {
	t := p.Token()
	for _, kind := range unsupported {
		if isAny(t, strings.Fields(kind[0])) {
			p.refuse(strings.ToUpper(t.Text), kind[1])
		}
	}
	switch {
	case isAny(t, []string{"ALTER", "TRUNCATE", "REORG", "COMMENT"}):
		p.refuse(strings.ToUpper(t.Text+" "+p.Peek(1).Text), "it can only be of a TABLE")
	case t.Kind != syntax.Word || isAny(t, verbs):
	case suggest.Nearest(t.Text, verbs) != "":
		p.Expected("a statement; did you mean " + suggest.Nearest(t.Text, verbs) + "?")
	default:
		p.Expected("a statement, such as SELECT")
	}
}

// refuse fails at the current token, which starts something that Spark has.
func (p *parser) refuse(what, advice string) {
	p.FailAt(p.Token().Start, "%s is not supported: %s", what, advice)
}

func (p *parser) explain() *Explain {
	e := &Explain{Analyze: p.Accept("ANALYZE")}
	start := p.Token().Start
	if e.Query, _ = p.command().(*Query); e.Query == nil {
		p.FailAt(start, "EXPLAIN takes only a query: to see what a change would do, make a dry run (--dry-run)")
	}
	return e
}

func (p *parser) atEnd() bool { return p.Token().Kind == syntax.End || p.at(";") }

func (p *parser) requireAll(texts ...string) {
	for _, text := range texts {
		p.Require(text)
	}
}

// text reads a string constant.
func (p *parser) text(what string) string {
	if p.Token().Kind != syntax.String {
		p.Expected(what + " in quotes")
	}
	return p.Next().Text
}

func (p *parser) columnPath() []string { return p.path("a column's name") }

// maybeEnclosed is list, with or without parentheses.
func maybeEnclosed[T any](p *parser, item func() T) []T {
	if p.at("(") {
		return enclosed(p, item)
	}
	return list(p, item)
}
