"""RDPSO-KMeans in numba: arrays in, arrays out."""
