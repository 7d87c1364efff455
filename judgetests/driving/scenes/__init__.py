"""Scenes: their format, where they come from, and the datasets made of them."""
