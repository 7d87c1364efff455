"""What a judge said, as frozen values."""
