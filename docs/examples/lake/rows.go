package main

import (
	"fmt"
	"math/rand/v2"
	"time"
)

const numCustomers = 500

var (
	start     = time.Now().UTC().Truncate(24*time.Hour).AddDate(0, 0, -days)
	countries = []string{"US", "US", "US", "US", "DE", "DE", "FR"}
)

type order struct {
	ID       int64     `delta:"id"`
	Customer int64     `delta:"customer"`
	Country  string    `delta:"country"`
	Status   string    `delta:"status"`
	Cents    int64     `delta:"cents"`
	PlacedAt time.Time `delta:"placed_at"`
}

type customer struct {
	ID      int64  `delta:"id"`
	Email   string `delta:"email"`
	Country string `delta:"country"`
}

type click struct {
	Customer int64     `delta:"customer"`
	Page     string    `delta:"page"`
	At       time.Time `delta:"at"`
}

// ordersOf has more with each day.
func ordersOf(day int) []order {
	random := rand.New(rand.NewPCG(1, uint64(day)))
	statuses := []string{"paid", "paid", "shipped", "shipped", "shipped", "cancelled"}
	orders := make([]order, 200+25*day*day)
	for i := range orders {
		buyer := random.IntN(numCustomers)
		orders[i] = order{
			ID: int64(day*100_000 + i), Customer: int64(buyer), Country: countries[buyer%len(countries)],
			Status: statuses[random.IntN(len(statuses))], Cents: 500 + random.Int64N(20_000),
			PlacedAt: start.AddDate(0, 0, day).Add(time.Duration(random.IntN(86_400)) * time.Second),
		}
	}
	return orders
}

func allCustomers() []customer {
	customers := make([]customer, numCustomers)
	for i := range customers {
		customers[i] = customer{ID: int64(i), Email: fmt.Sprintf("customer%d@example.com", i), Country: countries[i%len(countries)]}
	}
	return customers
}

// clicksOf returns those of half a day.
func clicksOf(batch int) []click {
	random := rand.New(rand.NewPCG(2, uint64(batch)))
	pages := []string{"home", "search", "product", "basket"}
	clicks := make([]click, 40)
	for i := range clicks {
		at := start.Add(time.Duration(batch)*12*time.Hour + time.Duration(i)*time.Minute)
		clicks[i] = click{Customer: random.Int64N(numCustomers), Page: pages[random.IntN(len(pages))], At: at}
	}
	return clicks
}
