"""What earlier runs and the base commit recorded."""
