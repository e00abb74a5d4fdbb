"""Schema migration (`tooltune run --from`): reusing a previous run's data with changed tools."""
