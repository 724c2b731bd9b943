"""Benchmarks on tables of many shapes: some with names, and others drawn from a seed."""
