package parse

import (
	"strings"

	"github.com/delta/delta/internal/sql/syntax"
)

func (p *parser) describe() *Describe {
	// A table may be called as a keyword is.
	accept := func(word string) bool { return p.Peek(1).Kind != syntax.End && !p.Peek(1).Is(";") && p.Accept(word) }
	switch {
	case accept("HISTORY"):
		return &Describe{Subject: History, Table: p.table(), Limit: p.clause("LIMIT")}
	case accept("DETAIL"):
		return &Describe{Subject: Detail, Table: p.tableAt()}
	case accept("QUERY"), p.at("("), isAny(p.Token(), queryStarts):
		return &Describe{Query: p.query()}
	}
	if p.Accept("TABLE"); p.at("EXTENDED") || p.at("FORMATTED") {
		p.refuse("DESCRIBE "+strings.ToUpper(p.Token().Text), "use DESCRIBE and DESCRIBE DETAIL")
	}
	return &Describe{Table: p.tableAt()}
}

func (p *parser) show() *Describe {
	if p.Accept("PARTITIONS") {
		return &Describe{Subject: Partitions, Table: p.tableAt()}
	}
	if !p.Accept("TBLPROPERTIES") {
		p.refuse("SHOW "+strings.ToUpper(p.Token().Text), "there are SHOW TBLPROPERTIES, SHOW PARTITIONS, DESCRIBE, and the command deltactl catalog tables")
	}
	s := &Describe{Subject: Properties, Table: p.tableAt()}
	if p.Accept("(") {
		s.Key = p.propertyKey()
		p.Require(")")
	}
	return s
}
