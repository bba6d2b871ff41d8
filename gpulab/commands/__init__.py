"""The subcommands of `gpulab`, a module for each. cli.py chooses among them."""
