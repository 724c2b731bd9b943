"""Plays with deltactl and delta-rs."""

import sys

from servers import loopback_endpoint

from .campaign import arguments, main, players_with

with loopback_endpoint({}):
    sys.exit(main(arguments(), players_with()))
