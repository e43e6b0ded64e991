"""What differs between two versions of a spec or of a model, and whom that hurts."""
