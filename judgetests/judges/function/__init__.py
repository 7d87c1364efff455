"""`kind: python`: a user's function is the judge."""
