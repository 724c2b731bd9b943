package parse

func (p *parser) optimize() *Optimize {
	s := &Optimize{target: target{p.table()}}
	if p.at("FULL") {
		p.refuse("OPTIMIZE FULL", "OPTIMIZE orders the rows that are not yet clustered")
	}
	if s.Where = p.clause("WHERE"); p.acceptAll("ZORDER", "BY") {
		s.ZOrder = maybeEnclosed(p, p.columnPath)
	}
	return s
}

func (p *parser) reorg() *Optimize {
	s := &Optimize{target: target{p.table()}, Purge: true}
	s.Where = p.clause("WHERE")
	if p.requireAll("APPLY", "("); p.at("UPGRADE") {
		p.refuse("UPGRADE UNIFORM", "set the properties with ALTER TABLE, and give --rewrite")
	}
	p.requireAll("PURGE", ")")
	return s
}

func (p *parser) vacuum() *Vacuum {
	s := &Vacuum{target: target{p.table()}}
	for {
		switch {
		case s.Hours == nil && p.Accept("RETAIN"):
			s.Hours = p.Operand()
			p.Require("HOURS")
		case p.acceptAll("DRY", "RUN"):
			s.DryRun = true
		case p.Accept("LITE"):
			s.LogOnly = true
		case p.at("USING", "INVENTORY"):
			p.refuse("USING INVENTORY", "VACUUM ... LITE needs no listing either")
		case s.LogOnly || !p.Accept("FULL"):
			return s
		}
	}
}

func (p *parser) restore() *Restore {
	p.Accept("TABLE")
	s := &Restore{target: target{p.table()}}
	s.To = new(*s.table)
	switch p.Accept("TO"); {
	case p.acceptAll("VERSION", "AS", "OF"):
		s.To.Version = p.Operand()
	case p.acceptAll("TIMESTAMP", "AS", "OF"):
		s.To.Timestamp = p.Operand()
	default:
		p.Expected("VERSION AS OF or TIMESTAMP AS OF")
	}
	return s
}
