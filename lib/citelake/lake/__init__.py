"""The Spark session, the tables, and the store that reads and writes them."""
