"""EPDMS sub-scores from a scene's geometry, each with its reason."""
