"""The config, the stages of a run, and the demo corpus."""
