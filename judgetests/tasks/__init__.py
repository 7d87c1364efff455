"""What differs between kinds of verdict."""
