"""Thin adapters that put toolwire inside an inference engine. Each imports its own engine and no other."""
