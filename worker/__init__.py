"""Does the work and owns the stored state."""
