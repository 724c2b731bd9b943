package schema

import (
	"fmt"
	"slices"
	"strings"

	json "github.com/goccy/go-json"
)

// collationsKey is where the log keeps the collations of a field's strings, by their paths from the field.
const collationsKey = "__COLLATIONS"

const binaryCollation = "UTF8_BINARY"

// collationBases are the names that Spark 4.2 lets modifiers follow.
var collationBases = strings.Fields(`UTF8_BINARY UTF8_LCASE UNICODE af am ar ar_SAU as az be bg blo bn bo br bs bs_Cyrl ca ceb chr cs cy
	da de de_AUT dsb dz ee el en en_USA eo es et fa fa_AFG ff ff_Adlm fi fil fo fr fr_CAN fy ga gl gu ha haw he he_ISR hi hr hsb hu hy
	id id_IDN ig is it ja ka kk kk_Arab kl km kn ko kok ku ky lb lij lkt ln lo lt lv mk ml mn mr ms mt my nb nb_NOR ne nl nn no nso
	om or pa pa_Guru pa_Guru_IND pl ps pt ro ru sa se si sk sl smn sq sr sr_Cyrl sr_Cyrl_BIH sr_Cyrl_MNE sr_Cyrl_SRB sr_Latn
	sr_Latn_BIH sr_Latn_SRB st sv sw ta te th tk tn to tr ug uk ur uz vi wae wo xh yi yo zh zh_Hans zh_Hans_CHN zh_Hans_SGP zh_Hant
	zh_Hant_HKG zh_Hant_MAC zh_Hant_TWN zu`)

// usualCollation returns a name as Type.Collation has it, and whether Spark knows it.
func usualCollation(name string) (usual string, known bool) {
	base, modifiers := strings.ToUpper(name), map[string]int{}
	for {
		i := strings.LastIndexByte(base, '_')
		if i < 0 || !slices.Contains([]string{"CS", "CI", "AS", "AI", "RTRIM"}, base[i+1:]) {
			break
		}
		modifiers[base[i+1:]]++
		base = base[:i]
	}
	i := slices.IndexFunc(collationBases, func(other string) bool { return strings.EqualFold(other, base) })
	cases, accents := modifiers["CS"]+modifiers["CI"], modifiers["AS"]+modifiers["AI"]
	if i < 0 || max(cases, accents, modifiers["RTRIM"]) > 1 || cases+accents > 0 && isSparksOwn(base) {
		return "", false
	}
	usual = collationBases[i]
	for _, modifier := range []string{"CI", "AI", "RTRIM"} {
		if modifiers[modifier] > 0 {
			usual += "_" + modifier
		}
	}
	if usual == binaryCollation {
		return "", true
	}
	return usual, true
}

func isSparksOwn(collation string) bool { return strings.HasPrefix(collation, "UTF8_") }

// identifierOf returns a collation as the log has it, behind its provider.
func identifierOf(collation string) string {
	switch {
	case strings.Contains(collation, "."):
		return collation
	case isSparksOwn(collation):
		return "spark." + collation
	}
	return "icu." + collation
}

// collationOf undoes identifierOf. An identifier that Spark would not have written stays whole.
func collationOf(identifier string) string {
	provider, name, _ := strings.Cut(identifier, ".")
	if usual, known := usualCollation(name); known && (strings.EqualFold(provider, "spark") || strings.EqualFold(provider, "icu")) {
		return usual
	}
	return identifier
}

func validateCollation(collation string) error {
	if collation == "" || strings.Contains(collation, ".") {
		return nil
	}
	switch usual, known := usualCollation(collation); {
	case !known:
		return fmt.Errorf("unknown collation %q; there are UTF8_BINARY, UTF8_LCASE, UNICODE and locales such as de and fr_CAN, "+
			"the last two also with _CI and _AI, and all with _RTRIM", collation)
	case usual != collation:
		return fmt.Errorf("the collation %q must be spelt %q", collation, usual)
	}
	return nil
}

// collation reads the name after COLLATE.
func (p *sqlParser) collation() string {
	if start := p.rest; !p.keywords("SYSTEM") || !p.accept(".") || !p.keywords("BUILTIN") || !p.accept(".") {
		p.rest = start
	}
	name := p.name()
	if usual, known := usualCollation(name); known {
		return usual
	}
	if err := validateCollation(name); err != nil {
		p.fail(err)
	}
	return collationOf(name)
}

// withCollations returns a type with the collations that choose gives to the strings which
// only arrays and maps lead to. Those within a struct are the business of its fields.
func (t Type) withCollations(path string, choose func(path, present string) string) Type {
	switch {
	case t.UserDefined != nil:
	case t.Kind == String:
		t.Collation = choose(path, t.Collation)
	case t.Kind == Array:
		t.Elem = new(t.Elem.withCollations(path+".element", choose))
	case t.Kind == Map:
		t.Key, t.Elem = new(t.Key.withCollations(path+".key", choose)), new(t.Elem.withCollations(path+".value", choose))
	}
	return t
}

// collationsToMetadata returns the field as the log has it.
func (f Field) collationsToMetadata() Field {
	identifiers := map[string]string{}
	f.Type = f.Type.withCollations(f.Name, func(path, collation string) string {
		if collation != "" {
			identifiers[path] = identifierOf(collation)
		}
		return ""
	})
	if len(identifiers) == 0 {
		return f
	}
	return f.With(collationsKey, identifiers)
}

// collationsToType undoes collationsToMetadata.
func (f Field) collationsToType() (Field, error) {
	if f.Metadata[collationsKey] == nil {
		return f, nil
	}
	var identifiers map[string]string
	if err := json.Unmarshal(f.Metadata[collationsKey], &identifiers); err != nil {
		return f, fmt.Errorf("%s: %w", collationsKey, err)
	}
	for _, identifier := range identifiers {
		if !strings.Contains(identifier, ".") {
			return f, fmt.Errorf("%s: %q has no provider", collationsKey, identifier)
		}
	}
	f.Type = f.Type.withCollations(f.Name, func(path, collation string) string {
		if identifier, found := identifiers[path]; found {
			return collationOf(identifier)
		}
		return collation
	})
	if f = f.With(collationsKey, nil); len(f.Metadata) == 0 {
		f.Metadata = nil
	}
	return f, nil
}
