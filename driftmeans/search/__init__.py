"""The search for centroids: the swarm, seeding, relocation, budgets and choosing k."""
