"""The two scorers that learn. Only this part of `driving` imports torch."""
