"""A lake on storage, without Spark: its state, lock, snapshots, commits and upkeep."""
