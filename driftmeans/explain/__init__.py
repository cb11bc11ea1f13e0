"""What is said about a clustering: numbers, profiles, outlier limits and plots."""
