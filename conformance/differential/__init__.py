"""Engines take turns on a random table, and each must read from it what a plain model holds."""
