"""Carries out the requests of the core, as docs/bridge.md lists them. It decides nothing."""
