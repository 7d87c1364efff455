"""The store and the runner. This is the only place that asks a judge."""
