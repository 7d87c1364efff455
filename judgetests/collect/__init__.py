"""The store and the reply cache. This is the only place that asks a judge."""
