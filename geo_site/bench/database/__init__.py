"""The benchmark of one database: how many calls it takes, from more processes and from further away."""
