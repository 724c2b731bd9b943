package state

import "github.com/delta/delta/actions"

// Info returns what the writer said of the commit, which may be nothing.
func (c Commit) Info() actions.CommitInfo {
	for _, action := range c.Actions {
		if action.CommitInfo != nil {
			return action.CommitInfo
		}
	}
	return actions.CommitInfo{}
}

// Operation returns the name that the writer gave the commit, or "".
func (c Commit) Operation() string { return operationOf(c.Info()) }

// Parameter returns one of the operation's, without quotes, or "".
func (c Commit) Parameter(name string) string { return parameter(c.Info(), name) }

// NumberParameter is Parameter for an integer.
func (c Commit) NumberParameter(name string) (int64, bool) { return numberParameter(c.Info(), name) }

// OwnOperation returns the name of the version's commit if this process has made it, and otherwise "".
func (s *Snapshot) OwnOperation() string { return operationOf(s.info) }
