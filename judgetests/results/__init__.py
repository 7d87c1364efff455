"""The records of a run, and how those of several processes are joined."""
