"""The compiled loops: vectors, tiles, distance bounds and K-Means steps."""
