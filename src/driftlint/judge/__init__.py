"""Holds one exchange against the contract, and says exactly what does not fit."""
