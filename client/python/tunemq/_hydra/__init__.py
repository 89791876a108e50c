"""The Hydra sweeper. `hydra_plugins.tunemq_sweeper` offers it to Hydra."""
