"""The compiled loops: vectors, tiles, distance bounds and K-Means steps.

Shapes are written with these names:

    n        rows                 d        features              k   clusters
    width    d, rounded up to a whole number of strips of 8
    slots    k, plus room for one more block of 6, rounded up to a multiple of 32
    chunks   the fixed parts into which the rows are cut for threads

"Work" is a count of estimated CPU cycles. See `costs`.
"""
