"""Seeded queries and expressions, whose answers are compared with Spark's."""
