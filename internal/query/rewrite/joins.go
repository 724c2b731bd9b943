package rewrite

import (
	"cmp"
	"math"
	"slices"

	"github.com/delta/delta/internal/query/plan"
	"github.com/delta/delta/internal/sql/expr"
)

// orderJoins orders each cluster of inner joins, and gives every join its keys and the side that it holds.
func (e *estimator) orderJoins(n plan.Node) plan.Node {
	j, isJoin := n.(*plan.Join)
	if isJoin && isMovable(j) {
		c := &cluster{estimator: e, partOf: map[plan.Column]int{}}
		c.add(j)
		return c.join()
	}
	for _, input := range n.Inputs() {
		*input = e.orderJoins(*input)
	}
	if isJoin {
		e.settle(j)
	}
	return n
}

func isMovable(j *plan.Join) bool { return j.Kind == plan.Inner && !j.Condition.IsVolatile() }

func (e *estimator) settle(j *plan.Join) {
	left, right := plan.Extend(j.Left), plan.Extend(j.Right)
	ofLeft, ofRight := plan.SetOf(left.Columns), plan.SetOf(right.Columns)
	rest := j.Condition.Conjuncts()
	take(&rest, func(condition *expr.Expr) bool {
		x, y, nullSafe, ok := condition.Comparands()
		if ok && ofRight.Touches(x) {
			x, y = y, x
		}
		if !ok || !ofLeft.Touches(x) || ofRight.Touches(x) || !ofRight.Touches(y) || ofLeft.Touches(y) {
			return false
		}
		leftKey, leftErr := left.Compute(x.String(), x)
		rightKey, rightErr := right.Compute(y.String(), y)
		e.err = cmp.Or(e.err, leftErr, rightErr)
		j.Keys = append(j.Keys, plan.JoinKey{Left: leftKey, Right: rightKey, NullSafe: nullSafe})
		return true
	})
	if e.err != nil {
		j.Keys = nil
		return
	}
	j.Left, j.Right, j.Condition = left, right, expr.And(rest...)
	j.BuildLeft = e.rows(left) < e.rows(right)
	for i, key := range j.Keys {
		streamed, side := key.Left, left
		if j.BuildLeft {
			streamed, side = key.Right, right
		}
		j.Keys[i].StreamedValues = e.originOf(streamed.Expr(), e.rows(side)).distinct()
	}
}

// cluster is plans that inner joins connect. It always joins the two parts that give the fewest rows.
type cluster struct {
	*estimator
	// parts has nil for one that has become part of another.
	parts      []plan.Node
	partOf     map[plan.Column]int
	conditions []*expr.Expr
}

func (c *cluster) add(n plan.Node) {
	// Column pruning has put these around joins, and will again.
	if p, is := n.(*plan.Project); is && p.OnlyPasses() {
		c.add(p.Input)
		return
	}
	if j, is := n.(*plan.Join); is && isMovable(j) {
		c.add(j.Left)
		c.add(j.Right)
		c.conditions = append(c.conditions, j.Condition.Conjuncts()...)
		return
	}
	c.parts = append(c.parts, nil)
	c.place(len(c.parts)-1, c.orderJoins(n))
}

func (c *cluster) place(position int, n plan.Node) {
	c.parts[position] = n
	c.rows(n) // which finds the origins of its columns
	for _, column := range n.Output() {
		c.partOf[column] = position
	}
}

func (c *cluster) join() plan.Node {
	for range len(c.parts) - 1 {
		pair := c.best()
		j := &plan.Join{Left: c.parts[pair[0]], Right: c.parts[pair[1]]}
		j.Condition = expr.And(take(&c.conditions, plan.SetOf(j.Output()).Covers)...)
		c.settle(j)
		c.parts[pair[1]] = nil
		c.place(pair[0], j)
	}
	return c.parts[0]
}

// partsOf returns those that an expression reads, in order.
func (c *cluster) partsOf(e *expr.Expr) (parts []int) {
	for _, column := range plan.Uses(e) {
		parts = append(parts, c.partOf[column])
	}
	slices.Sort(parts)
	return slices.Compact(parts)
}

// best returns two parts in order. Those that no condition connects come last.
func (c *cluster) best() (best [2]int) {
	var pairs [][2]int
	keys, others := map[[2]int][][2]origin{}, map[[2]int]float64{}
	for _, condition := range c.conditions {
		parts := c.partsOf(condition)
		if len(parts) != 2 {
			continue
		}
		pair := [2]int(parts)
		pairs = append(pairs, pair)
		if x, y, _, ok := condition.Equality(); ok && len(c.partsOf(x)) == 1 && len(c.partsOf(y)) == 1 {
			keys[pair] = append(keys[pair], [2]origin{c.originIn(x), c.originIn(y)})
		} else {
			others[pair]++
		}
	}
	if pairs == nil {
		return c.smallest()
	}
	fewest := math.Inf(1)
	for i, pair := range pairs {
		rows := c.rows(c.parts[pair[0]]) * c.rows(c.parts[pair[1]])
		// Without a key each pair of rows is tested, however few pass.
		if keys[pair] != nil {
			rows *= matchShare(keys[pair]) * math.Pow(unknownShare, others[pair])
		}
		if rows < fewest || i == 0 {
			best, fewest = pair, rows
		}
	}
	return best
}

func (c *cluster) originIn(key *expr.Expr) origin {
	return c.originOf(key, c.rows(c.parts[c.partsOf(key)[0]]))
}

func (c *cluster) smallest() [2]int {
	var left []int
	for i, part := range c.parts {
		if part != nil {
			left = append(left, i)
		}
	}
	slices.SortStableFunc(left, func(a, b int) int { return cmp.Compare(c.rows(c.parts[a]), c.rows(c.parts[b])) })
	return [2]int{min(left[0], left[1]), max(left[0], left[1])}
}
