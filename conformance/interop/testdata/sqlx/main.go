// This program uses the database/sql driver through sqlx, from a module of its own.
package main

import (
	"fmt"
	"log"
	"net/url"
	"os"

	"github.com/jmoiron/sqlx"

	_ "github.com/delta/delta/deltalog/query"
)

type order struct {
	ID    int64   `db:"id"`
	Total string  `db:"total"`
	Note  *string `db:"note"`
}

func main() {
	db := sqlx.MustConnect("delta", "table.orders="+url.PathEscape(os.Args[1]))
	db.MustExec("CREATE TABLE orders (id BIGINT, total DECIMAL(9,2), note STRING)")
	orders := []order{{1, "19.90", nil}, {2, "250.00", new("gift")}, {3, "0.05", nil}}
	if _, err := db.NamedExec("INSERT INTO orders (id, total, note) VALUES (:id, :total, :note)", orders); err != nil {
		log.Fatal(err)
	}
	var found []order
	if err := db.Select(&found, "SELECT * FROM orders WHERE id IN (?) ORDER BY id", []int{1, 2}); err != nil {
		log.Fatal(err)
	}
	for _, o := range found {
		fmt.Println(o.ID, o.Total, o.Note != nil)
	}
}
