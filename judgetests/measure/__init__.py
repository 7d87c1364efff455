"""Metrics, measured on evidence."""
