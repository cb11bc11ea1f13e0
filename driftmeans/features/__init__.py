"""From a typed table to the matrix that is clustered: roles, filling, scaling, encoding."""
