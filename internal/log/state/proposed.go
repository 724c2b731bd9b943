package state

// Proposed returns the version that a commit would make of the snapshot. Nothing of it is
// cached or shared, as another writer may yet take that number. It serves to read files.
func (s *Snapshot) Proposed(data []byte) (*Snapshot, error) {
	list, err := decodeSummary(data)
	if err != nil {
		return nil, err
	}
	file := namedCommit(s.Version + 1)
	file.size, file.data = int64(len(data)), data
	next, err := s.successor(list, s.segment.Load().extended([]*commitFile{file}), fingerprint{})
	if err != nil {
		return nil, err
	}
	next.proposedOn, next.strict, next.lineage = s, true, newLineage()
	return next, nil
}
