"""Before and during a wave: contact lists, experiments and forecasts."""
