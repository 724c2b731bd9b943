package unity

import "github.com/delta/delta/internal/catalog/rest"

// Each of these adds to a denial what its call takes, as the server does not always say.

func (c *client) needing(err error) error { return rest.Needing(err, "USE CATALOG on %s", c.catalog) }

func (t table) needingSchema(err error) error {
	return rest.Needing(err, "USE SCHEMA on %s and USE CATALOG on %s", t.fullSchema(), t.catalog)
}

func (t table) needing(err error, privilege, on string) error {
	return rest.Needing(err, "%s on %s, with USE SCHEMA on %s and USE CATALOG on %s", privilege, on, t.fullSchema(), t.catalog)
}

func (t table) needingToCreate(err error) error {
	return t.needing(err, "CREATE TABLE", t.fullSchema())
}

func (t table) needingToRegister(err error, location string) error {
	return t.needing(err, "CREATE EXTERNAL TABLE on the external location of "+location+" and CREATE TABLE", t.fullSchema())
}

func (t table) needingForFiles(err error, write bool) error {
	privilege := "SELECT"
	if write {
		privilege = "SELECT and MODIFY"
	}
	return t.needing(err, privilege, t.String()+" (on Databricks, also EXTERNAL USE SCHEMA on its schema)")
}
