package unity

import (
	"bytes"
	"errors"
	"slices"
	"strings"

	json "github.com/goccy/go-json"
	"github.com/tidwall/gjson"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/log/managed"
	"github.com/delta/delta/internal/table/property"
)

// mirroredDomains are those that the catalog keeps a copy of, each with its one field.
var mirroredDomains = map[string]string{"delta.clustering": "clusteringColumns", "delta.rowTracking": "rowIdHighWaterMark"}

// proposal is what the catalog has to be told of a commit.
type proposal struct {
	managed.Proposal
	// millis is its in-commit timestamp.
	millis int64
	// protocol and metadata are nil if they stay.
	protocol           *actions.Protocol
	metadata           *actions.Metadata
	removedProperties  []string
	changesDescription bool
	domains            object
	removedDomains     []string
}

func parseProposal(staged managed.Proposal) (*proposal, error) {
	var lines []byte
	for line := range bytes.Lines(staged.Data) {
		if !bytes.HasPrefix(line, []byte(`{"add":`)) && !bytes.HasPrefix(line, []byte(`{"remove":`)) {
			lines = append(lines, line...)
		}
	}
	list, err := actions.Decode(lines)
	if err != nil {
		return nil, err
	}
	p := &proposal{Proposal: staged, domains: object{}}
	for _, action := range list {
		switch {
		case action.CommitInfo != nil:
			action.CommitInfo.Lookup("inCommitTimestamp", &p.millis)
			action.CommitInfo.Lookup(managed.RemovedProperties, &p.removedProperties)
			action.CommitInfo.Lookup(managed.ChangesDescription, &p.changesDescription)
		case action.Protocol != nil:
			p.protocol = action.Protocol
		case action.Metadata != nil:
			p.metadata = action.Metadata
		case action.DomainMetadata != nil:
			p.noteDomain(action.DomainMetadata)
		}
	}
	if p.millis == 0 || p.Version == 0 && (p.protocol == nil || p.metadata == nil) {
		return nil, errors.New("the commit lacks its in-commit timestamp, or is the first and does not define the table")
	}
	return p, nil
}

func (p *proposal) noteDomain(domain *actions.DomainMetadata) {
	field, isMirrored := mirroredDomains[domain.Domain]
	if !isMirrored {
		return
	}
	if value := gjson.Get(domain.Configuration, field); domain.Removed || !value.Exists() {
		p.removedDomains = append(p.removedDomains, domain.Domain)
	} else {
		p.domains[domain.Domain] = object{field: json.RawMessage(value.Raw)}
	}
}

// checkNoUniForm takes the properties from before the commit.
func (p *proposal) checkNoUniForm(properties map[string]string) error {
	if p.metadata != nil {
		properties = p.metadata.Configuration
	}
	if !slices.Contains(property.SplitList(strings.ToLower(properties[property.UniversalFormats])), "iceberg") {
		return nil
	}
	return errs.New(errs.ErrUnsupported, "with UniForm (%s=iceberg), %s wants a managed table's Iceberg metadata within each commit, "+
		"and this engine writes that only afterwards: use an external table", property.UniversalFormats, service)
}

// updates keep the catalog in step with the commit, from its record of the version before.
func (p *proposal) updates(before *record) []object {
	// The file's own time would cost a request, and differ from one try to the next.
	commit := stagedCommit{Version: p.Version, Millis: p.millis, Name: p.Name, Size: int64(len(p.Data)), FileMillis: p.millis}
	updates := []object{{"action": "add-commit", "commit": commit}}
	if p.protocol != nil {
		updates = append(updates, setProtocol(*p.protocol))
	}
	if p.metadata != nil {
		updates = append(append(updates, setColumns(*p.metadata)), before.changesTo(*p.metadata, p.removedProperties)...)
		if p.changesDescription {
			updates = append(updates, setComment(*p.metadata))
		}
	}
	if len(p.domains) > 0 {
		updates = append(updates, object{"action": "set-domain-metadata", "updates": p.domains})
	}
	if len(p.removedDomains) > 0 {
		updates = append(updates, object{"action": "remove-domain-metadata", "domains": p.removedDomains})
	}
	return updates
}
