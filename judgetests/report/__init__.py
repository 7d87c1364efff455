"""Results, rendered as index.html, summary.md and a table for the terminal."""
