package parse

import "github.com/delta/delta/internal/sql/expr"

func (p *parser) insert(with []NamedQuery) *Insert {
	s := &Insert{Overwrite: p.Accept("OVERWRITE")}
	if !s.Overwrite {
		p.Require("INTO")
	} else if p.at("DIRECTORY") || p.at("LOCAL", "DIRECTORY") {
		p.refuse("INSERT OVERWRITE DIRECTORY", "give the query an --output")
	}
	p.Accept("TABLE")
	s.table = p.table()
	if p.Accept("PARTITION") {
		s.Partition = enclosed(p, p.partitionValue)
	}
	if p.at("(") && !p.atSubquery() {
		s.Columns = p.columnNames()
	} else {
		s.ByName = p.acceptAll("BY", "NAME")
	}
	if p.at("REPLACE") && (s.Overwrite || s.Partition != nil) {
		p.FailAt(p.Token().Start, "REPLACE goes with INSERT INTO, and without PARTITION")
	}
	switch {
	case p.acceptAll("REPLACE", "USING"):
		s.ReplaceUsing = p.columnNames()
	case p.Accept("REPLACE"):
		p.Require("WHERE")
		s.ReplaceWhere = p.Expression()
	}
	if with == nil && !s.ByName {
		s.Rows = p.plainRows()
	}
	if s.Rows == nil {
		s.Query = &Query{With: with, Body: p.query()}
	}
	return s
}

// partitionValue leaves the value nil for a column that is only named.
func (p *parser) partitionValue() Assignment {
	return Assignment{Path: []string{p.name("a partition column")}, Value: p.clause("=")}
}

// plainRows reads nothing, and returns nil, unless the statement ends with VALUES and rows in parentheses.
func (p *parser) plainRows() [][]*expr.Expr {
	before := *p.Parser
	if !p.Accept("VALUES") {
		return nil
	}
	rows := list(p, func() []*expr.Expr { return enclosed(p, p.valueOrDefault) })
	if p.Err() != nil || !p.atEnd() {
		*p.Parser, rows = before, nil
	}
	return rows
}

// valueOrDefault returns nil for DEFAULT.
func (p *parser) valueOrDefault() *expr.Expr {
	isKeyword := p.at("DEFAULT")
	if value := p.Expression(); !isKeyword || len(value.Name()) != 1 {
		return value
	}
	return nil
}
