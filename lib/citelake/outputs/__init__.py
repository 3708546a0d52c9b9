"""The results, for people: the public Lake, summaries, charts, the report and exports."""
