"""docs/measurements.md gives the command of each benchmark. The other modules are what they share."""
