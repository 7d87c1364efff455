"""Planted faults, and the checks that catch them."""
