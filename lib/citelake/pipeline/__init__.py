"""What a stage declares, the runner that builds stages, and the config file."""
