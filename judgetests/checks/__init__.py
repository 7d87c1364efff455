"""Thresholds, must_pass and regression. Each says what evidence it needs, and then decides."""
