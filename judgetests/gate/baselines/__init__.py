"""What earlier runs recorded."""
