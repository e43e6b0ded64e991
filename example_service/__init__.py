"""An inference service that keeps its contract, and can be told to break it."""
