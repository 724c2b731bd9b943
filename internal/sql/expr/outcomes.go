package expr

// Outcomes returns the operands of which e gives one as it is, as coalesce and CASE do.
func (e *Expr) Outcomes() (outcomes []*Expr) {
	switch e.Function() {
	case "coalesce", "nvl", "ifnull":
		return e.args
	case "if", "nvl2":
		return e.args[1:]
	case "nullif":
		return e.args[:1]
	}
	if e.syntax != caseSyntax && e.syntax != switchSyntax {
		return nil
	}
	branches := e.args
	if e.syntax == switchSyntax {
		branches = branches[1:]
	}
	for i, arg := range branches {
		if i%2 == 1 || i == len(branches)-1 {
			outcomes = append(outcomes, arg)
		}
	}
	return outcomes
}

// AsWritten returns e without the conversion that As has put around it.
func (e *Expr) AsWritten() *Expr {
	for e.implied {
		e = e.args[0]
	}
	return e
}

// EqualityTests returns the two sides of each =, != and <=> within e.
func (e *Expr) EqualityTests() (pairs [][2]*Expr) {
	e.find(func(part *Expr) bool {
		if part.syntax == binarySyntax && part.testsEquality() {
			pairs = append(pairs, [2]*Expr(part.args))
		}
		return false
	})
	return pairs
}
