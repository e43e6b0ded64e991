"""The types that every other package speaks. Standard library only."""
