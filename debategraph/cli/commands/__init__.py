"""One module a command, each with `register(commands)`. Every module here is loaded."""
