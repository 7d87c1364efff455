"""Trajectory judging. It plugs in through the hooks that users have, and the core never imports it."""
