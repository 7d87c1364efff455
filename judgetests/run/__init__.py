"""A session: it opens a project's suites, makes their tests and decides which pass."""
