"""K-Means clustering, from a raw table to described clusters."""
