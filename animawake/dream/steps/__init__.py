"""One module or package per step, each with a `run_step(context)`. `pipeline.STEPS` gives their order."""
